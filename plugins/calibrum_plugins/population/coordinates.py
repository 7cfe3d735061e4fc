"""Unit-free coordinates in which a posterior looks as normal as it can."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log, pi

import numpy as np

from calibrum import Array, Prior
from calibrum_plugins.population.covariance import regularised
from calibrum_plugins.population.warps import Warp, fit_warps

# A score costs more to compute than a scaled axis, so it must gain this many nats a point.
_WORTHWHILE_GAIN = 0.02
_LOG_ROOT_TWO_PI = log(2 * pi) / 2


@dataclass(frozen=True)
class Coordinates:
    """Each axis is the prior's scaled coordinate or its marginal normal score; warps follow.

    Scaled axes keep a linear ridge straight. Scores remove bounds and the prior's own shape, which
    matters where the data say little. *Points* are in the parameters' units, *positions* in these.
    """

    prior: Prior
    scored: tuple[int, ...] = ()
    """The axes that are normal scores."""
    warps: tuple[Warp, ...] = ()

    @classmethod
    def unbounded(cls, prior: Prior) -> "Coordinates":
        """Normal scores on every axis."""
        return cls(prior, tuple(range(prior.dimension)))

    @classmethod
    def suited_to(cls, prior: Prior, points: Array, warped: bool = True) -> "Coordinates":
        """The coordinates in which a normal fits the points best."""
        plain = cls(prior, _worth_scoring(prior, points))
        return replace(plain, warps=fit_warps(plain._straight(points))) if warped else plain

    def positions(self, points: Array) -> tuple[Array, Array]:
        """The positions (n, d) of points, and log |d points / d positions| (n,)."""
        positions = self._straight(points)
        log_jacobian = self._log_jacobian(points, positions)
        for warp in self.warps:
            positions, more = warp.forward(positions)
            log_jacobian += more
        return positions, log_jacobian

    def points(self, positions: Array) -> tuple[Array, Array]:
        """The inverse of `positions`, with the same log Jacobian."""
        log_jacobian = np.zeros(len(positions))
        for warp in reversed(self.warps):
            positions, more = warp.backward(positions)
            log_jacobian += more
        points = self.prior.from_scaled(positions)
        for axis in self.scored:
            points[:, axis] = self.prior.axes[axis].from_normal(positions[:, axis])
        return points, log_jacobian + self._log_jacobian(points, positions)

    def _straight(self, points: Array) -> Array:
        positions = self.prior.to_scaled(points)
        for axis in self.scored:
            positions[:, axis] = self.prior.axes[axis].to_normal(points[:, axis])
        return positions

    def _log_jacobian(self, points: Array, straight: Array) -> Array:
        return self._log_slopes(points, straight) @ np.ones(self.prior.dimension)

    def _log_slopes(self, points: Array, straight: Array) -> Array:
        """log(d point / d position) before any warp, (n, d)."""
        at_origin, growth = self._scaled_slopes
        slopes = at_origin + growth * straight
        for axis in self.scored:
            marginal = self.prior.axes[axis].log_density(points[:, axis])
            slopes[:, axis] = -0.5 * straight[:, axis] ** 2 - _LOG_ROOT_TWO_PI - marginal
        return slopes

    @cached_property
    def _scaled_slopes(self) -> tuple[Array, Array]:
        """The log slope of a scaled axis is linear: its value at 0, and its growth."""
        logarithmic = self.prior.logarithmic
        ends = self.prior.from_scaled(np.outer([0, 1], np.ones(self.prior.dimension)))
        centre, further = np.log(ends, out=ends, where=logarithmic)
        spread = further - centre
        return np.log(spread) + centre * logarithmic, spread * logarithmic


def _worth_scoring(prior: Prior, points: Array) -> tuple[int, ...]:
    """The axes on which a score z in place of the scaled s raises the likelihood of a normal fit.

    The gain is E log(dz/ds) - log(sd(z | other axes) / sd(s | other axes)).
    """
    plain, every = Coordinates(prior), Coordinates.unbounded(prior)
    scaled, scores = plain._straight(points), every._straight(points)
    with np.errstate(all="ignore"):
        stretch = plain._log_slopes(points, scaled) - every._log_slopes(points, scores)
        scaled, scores = scaled - scaled.mean(axis=0), scores - scores.mean(axis=0)
        precision = np.linalg.inv(regularised(scaled.T @ scaled))
        slopes = precision @ (scaled.T @ scores)
        unexplained = ((scores - scaled @ slopes) ** 2).sum(axis=0)
        ratio = unexplained * np.diag(precision) + np.diag(slopes) ** 2
        gain = stretch.mean(axis=0) - np.log(ratio) / 2
    return tuple(np.flatnonzero(np.isfinite(gain) & (gain > _WORTHWHILE_GAIN)).tolist())
