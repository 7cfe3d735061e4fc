"""Unit-free coordinates in which a posterior looks as normal as it can."""

from dataclasses import dataclass
from functools import cached_property
from math import log, pi

import numpy as np

from calibrum import Array, Prior

_WORTHWHILE_GAIN = 0.02
_LOG_ROOT_TWO_PI = log(2 * pi) / 2


@dataclass(frozen=True)
class Coordinates:
    """Each axis is either the prior's scaled coordinate or its marginal normal score.

    Scaled axes keep a linear ridge straight. Scores remove bounds and the prior's own shape, which
    matters where the data say little.
    """

    prior: Prior
    scored: tuple[int, ...] = ()
    """The axes that are normal scores."""

    @classmethod
    def suited_to(cls, prior: Prior, points: Array) -> "Coordinates":
        """Score each axis on which that raises the likelihood of a normal fit to the points.

        The gain is E log(dz/ds) - log(sd(z | rest) / sd(s | rest)), for score z and scaled s.
        """
        every = cls(prior, tuple(range(prior.dimension)))
        scaled, scores = prior.to_scaled(points), every.positions(points)
        stretch = cls(prior)._log_slopes(points, scaled) - every._log_slopes(points, scores)
        scaled, scores = scaled - scaled.mean(axis=0), scores - scores.mean(axis=0)
        with np.errstate(all="ignore"):
            precision = np.linalg.pinv(scaled.T @ scaled, hermitian=True)
            slopes = precision @ (scaled.T @ scores)
            unexplained = ((scores - scaled @ slopes) ** 2).sum(axis=0)
            ratio = unexplained * np.diag(precision) + np.diag(slopes) ** 2
            gain = stretch.mean(axis=0) - np.log(ratio) / 2
        return cls(prior, tuple(np.flatnonzero(np.isfinite(gain) & (gain > _WORTHWHILE_GAIN))))

    def positions(self, points: Array) -> Array:
        """Points (n, d), in the parameters' own units, in these coordinates."""
        positions = self.prior.to_scaled(points)
        for axis in self.scored:
            positions[:, axis] = self.prior.axes[axis].to_normal(points[:, axis])
        return positions

    def points(self, positions: Array) -> Array:
        """The inverse of `positions`."""
        points = self.prior.from_scaled(positions)
        for axis in self.scored:
            points[:, axis] = self.prior.axes[axis].from_normal(positions[:, axis])
        return points

    def log_prior(self, points: Array, positions: Array) -> Array:
        """The prior's log density (n,) in these coordinates."""
        with np.errstate(all="ignore"):
            density = self.prior.log_density(points)
            density += self._log_slopes(points, positions) @ np.ones(self.prior.dimension)
        return np.where(np.isfinite(density), density, -np.inf)

    def _log_slopes(self, points: Array, positions: Array) -> Array:
        """log(d point / d position), (n, d)."""
        at_origin, growth = self._scaled_slopes
        slopes = at_origin + growth * positions
        for axis in self.scored:
            marginal = self.prior.axes[axis].log_density(points[:, axis])
            slopes[:, axis] = -0.5 * positions[:, axis] ** 2 - _LOG_ROOT_TWO_PI - marginal
        return slopes

    @cached_property
    def _scaled_slopes(self) -> tuple[Array, Array]:
        """The log slope of a scaled axis is linear: its value at 0, and its growth."""
        logarithmic = self.prior.logarithmic
        ends = self.prior.from_scaled(np.outer([0, 1], np.ones(self.prior.dimension)))
        centre, further = np.log(ends, out=ends, where=logarithmic)
        spread = further - centre
        return np.log(spread) + centre * logarithmic, spread * logarithmic
