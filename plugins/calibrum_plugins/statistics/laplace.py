"""The maximum a posteriori (MAP) point, and the Laplace approximation around it.

The samplers' BFGS would not do: it stops short of a peak that is on a bound, or that is far
narrower than the draws.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibrum import Array, CalibrumError, Prior

_STEPS = 4.0 ** -np.arange(7)
_FALL_PER_STEP = 0.01
"""Differences use the longest step over which the log density falls by no more than this."""
_FLAT = 1e-3
"""Under this curvature, relative to that which the draws suggest, a direction has no peak."""


@dataclass(frozen=True)
class Laplace:
    """The peak of the posterior density of the parameters in their own units."""

    point: Array
    """Shape (d,)."""
    covariance: Array
    """The inverse of the curvature there, (d, d). NaN for a parameter that has no peak."""
    at_bound: Array
    """Which coordinates (d,) lie on a bound of their prior."""
    log_density: float
    """Log prior plus log-likelihood."""


def find_laplace(
    prior: Prior, log_likelihood: Callable[[Array], Array], draws: Array, start: Array, most: int
) -> Laplace:
    """Climb from the point `start` (d,), in about `most` evaluations, near the draws (n, d)."""
    surface = _Surface(prior, log_likelihood, draws)
    peak = surface.climb(surface.locate(start[None])[0], most)
    at_bound = (np.abs(peak - surface.bounds) < 1e-6).any(axis=0)
    covariance = surface.covariance(peak, np.ones_like(at_bound))
    if np.isnan(covariance).any() and at_bound.any() and not at_bound.all():
        covariance = surface.covariance(peak, ~at_bound)
    point = surface.points(peak[None])[0]
    slopes = surface.stretch * np.where(prior.logarithmic, point, 1)
    return Laplace(point, covariance * np.outer(slopes, slopes), at_bound, surface(peak[None])[0])


class _Surface:
    """The log density over coordinates in which each parameter's conditional spread is near 1."""

    def __init__(
        self, prior: Prior, log_likelihood: Callable[[Array], Array], draws: Array
    ) -> None:
        self._prior, self._log_likelihood = prior, log_likelihood
        straight = prior.to_logarithms(draws)
        self._centre, spread = straight.mean(axis=0), straight.std(axis=0)
        if not spread.all():
            raise CalibrumError("the chains did not move")
        standard = (straight - self._centre) / spread
        correlation = standard.T @ standard / len(draws) + 1e-13 * np.eye(prior.dimension)
        self.stretch = spread / np.sqrt(np.linalg.inv(correlation).diagonal())
        self._draws = self.locate(draws)
        self._limits = prior.quantiles([0, 1])
        self.bounds = self.locate(self._limits)
        # A surrogate means nothing far from the draws.
        margin = spread / self.stretch
        near = [self._draws.min(axis=0) - margin, self._draws.max(axis=0) + margin]
        self._box = np.clip(near, *self.bounds)

    def locate(self, points: Array) -> Array:
        return (self._prior.to_logarithms(points) - self._centre) / self.stretch

    def points(self, places: Array) -> Array:
        points = self._prior.from_logarithms(self._centre + self.stretch * places)
        return np.clip(points, *self._limits)

    def __call__(self, places: Array) -> Array:
        points = self.points(places)
        density = self._prior.log_density(points)
        possible = np.isfinite(density) & (np.clip(places, *self.bounds) == places).all(axis=1)
        if possible.any():
            density[possible] += self._log_likelihood(points[possible])
        return np.where(possible & np.isfinite(density), density, -np.inf)

    def climb(self, start: Array, most: int) -> Array:
        """Use L-BFGS, and then differential evolution if constraints or failures block it."""
        from scipy.optimize import differential_evolution, minimize

        size, level = len(start), self(start[None])[0]
        nudges = 1e-4 * np.eye(size)
        blocked = False

        def descent(place: Array) -> tuple[float, Array]:
            nonlocal blocked
            below, above = np.clip([place - nudges, place + nudges], *self._box)
            values = self(np.vstack([place, below, above]))
            if not np.isfinite(values).all():
                blocked = True
                return 1.0, np.zeros(size)
            slopes = (values[size + 1 :] - values[1 : size + 1]) / (above - below).diagonal()
            return level - values[0], -slopes

        best, rounds = start, min(300, most // (2 * size + 1) // 2)
        # With many correlated parameters a short memory stalls, so a longer one goes on from there.
        for memory in (30, 100):
            options = {"maxfun": rounds, "maxcor": memory, "ftol": 1e-12, "gtol": 1e-7}
            best = minimize(descent, best, jac=True, bounds=self._box.T, options=options).x
        if not blocked:
            return best
        population = self._nearest(best, 10 + 4 * size)
        return differential_evolution(
            lambda places: -self(places.T.reshape(-1, size)),
            self._box.T,
            x0=np.clip(best, self._box[0] + 1e-9, self._box[1] - 1e-9),
            init=population,
            maxiter=min(500, most // len(population)),
            recombination=0.9,
            tol=0,
            atol=1e-6,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=0,
        ).x

    def covariance(self, peak: Array, free: Array) -> Array:
        """The inverse Hessian over the `free` coordinates. At an edge it is taken just inside."""
        spread = np.atleast_2d(np.cov(self._draws[:, free].T))
        variances, directions = np.linalg.eigh(spread)
        axes = np.zeros((free.sum(), len(peak)))
        axes[:, free] = (directions * np.sqrt(np.abs(variances))).T
        inward = self._nearest(peak, 50).mean(axis=0) - peak
        hessians = (self._hessian(peak + pull * inward, axes) for pull in (0, 0.01, 0.1, 1))
        hessian = next((h for h in hessians if h is not None), np.zeros_like(spread))
        curvatures, turn = np.linalg.eigh(hessian)
        axes, curved = turn.T @ axes, curvatures > _FLAT
        covariance = axes[curved].T / curvatures[curved] @ axes[curved]
        defined = free & ((axes[~curved] ** 2).sum(axis=0) < 0.1 * covariance.diagonal())
        return np.where(defined & defined[:, None], covariance, np.nan)

    def _hessian(self, centre: Array, axes: Array) -> Array | None:
        """Minus the second derivatives along some axes, or None for lack of room."""
        level = self(centre[None])[0]
        ladder = (_STEPS[:, None, None] * axes).reshape(-1, len(centre))
        sides = (self(centre + ladder) + self(centre - ladder)).reshape(len(_STEPS), -1)
        if not np.isfinite(level + sides[-1]).all():
            return None
        gentle = np.abs(level - sides / 2) <= _FALL_PER_STEP
        gentle[-1] = True
        lengths = _STEPS[gentle.argmax(axis=0)] / 2
        steps = lengths[:, None] * axes
        hessian = np.empty((len(axes), len(axes)))
        for i, step in enumerate(steps):
            shifts = [a * step + b * steps[: i + 1] for a in (1, -1) for b in (1, -1)]
            corners = self(centre + np.vstack(shifts)).reshape(4, -1)
            if not np.isfinite(corners).all():
                return None
            hessian[i, : i + 1] = hessian[: i + 1, i] = [-1, 1, 1, -1] @ (corners - level)
        return hessian / (4 * np.outer(lengths, lengths))

    def _nearest(self, place: Array, count: int) -> Array:
        return self._draws[np.argsort(((self._draws - place) ** 2).sum(axis=1))[:count]]
