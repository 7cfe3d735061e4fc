"""Invertible maps that straighten a curved ridge, or open the neck of a funnel.

An inferred noise level makes a funnel: the other parameters' spread shrinks with it.
"""

from dataclasses import dataclass

import numpy as np

from calibrum import Array
from calibrum_plugins.population.covariance import regularised

# Every warp slows each evaluation, so they are few, and each must gain this many nats a point.
_MOST_WARPS = 8
_WORTHWHILE_GAIN = 0.04
# A trend within so many standard errors is dropped, or noise would be carried far into the tails.
_SIGNIFICANT = 4.0
# Beyond so many standard deviations of its driver a warp stops changing, so it cannot overflow.
_REACH = 6.0


@dataclass(frozen=True)
class Warp:
    """y -> (y - quadratic(t)) exp(-growth t), for t one standardised axis, y the others rotated."""

    driver: int
    centre: float
    spread: float
    basis: Array
    """Orthonormal directions that span the other axes, (d, d - 1)."""
    coefficients: Array
    """Of 1, t and t^2, (3, d - 1)."""
    growth: Array
    """(d - 1,)."""

    @classmethod
    def fit(cls, positions: Array, driver: int) -> "Warp":
        """Regress each direction on the driver, by Fisher scoring for its mean and log spread."""
        count, dimension = positions.shape
        centre, spread = positions[:, driver].mean(), positions[:, driver].std()
        t = np.clip((positions[:, driver] - centre) / spread, -_REACH, _REACH)
        powers = np.vander(t, 5, increasing=True)
        terms = powers[:, :3]
        others = np.delete(np.eye(dimension), driver, axis=1)
        y = positions @ others
        residuals = y - terms @ np.linalg.lstsq(terms, y)[0]
        rotation = np.linalg.eigh(residuals.T @ residuals)[1]
        y, squares = y @ rotation, (residuals @ rotation) ** 2 + 1e-300
        growth = np.zeros(dimension - 1)
        precision = np.ones_like(y)
        for turn in range(5):
            squares *= precision
            # From far off, scoring overshoots; the regression of the logarithms does not.
            sizes = np.log(squares) / count if turn < 3 else squares / squares.sum(axis=0)
            growth = np.clip(growth + (t - t.mean()) @ sizes / 2, -3, 3)
            precision = np.exp(np.outer(t, -2 * growth))
            gram = (precision.T @ powers)[:, np.add.outer(range(3), range(3))]
            moments = ((precision * y).T @ terms)[..., None]
            coefficients = np.linalg.solve(regularised(gram), moments)[..., 0].T
            squares = (y - terms @ coefficients) ** 2 + 1e-300
        growth[np.abs(growth) <= _SIGNIFICANT / np.sqrt(2 * count)] = 0
        coefficients = _significant(regularised(gram), moments, (precision * squares).mean(axis=0))
        coefficients[:, (coefficients[2] == 0) & (growth == 0)] = 0
        return cls(driver, centre, spread, others @ rotation, coefficients, growth)

    def forward(self, positions: Array) -> tuple[Array, Array]:
        """Warped positions (n, d), and log |d positions / d warped| (n,)."""
        shift, stretch, log_jacobian = self._at(positions)
        return self._with((positions @ self.basis - shift) / stretch, positions), log_jacobian

    def backward(self, warped: Array) -> tuple[Array, Array]:
        """The inverse of `forward`, with the same log Jacobian."""
        shift, stretch, log_jacobian = self._at(warped)
        return self._with(warped @ self.basis * stretch + shift, warped), log_jacobian

    def _at(self, positions: Array) -> tuple[Array, Array, Array]:
        t = np.clip((positions[:, self.driver] - self.centre) / self.spread, -_REACH, _REACH)
        shift = np.array([np.ones(len(t)), t, t * t]).T @ self.coefficients
        return shift, np.exp(t[:, None] * self.growth), t * self.growth.sum()

    def _with(self, others: Array, given: Array) -> Array:
        positions = others @ self.basis.T
        positions[:, self.driver] = given[:, self.driver]
        return positions


def fit_warps(positions: Array) -> tuple[Warp, ...]:
    """Warps that, applied in turn, each make positions (n, d) clearly more normal."""
    count, dimension = positions.shape
    wanted = _WORTHWHILE_GAIN + 4 * dimension / count
    warps: list[Warp] = []
    while dimension > 1 and count > 10 * dimension and len(warps) < _MOST_WARPS:
        trials = [Warp.fit(positions, driver) for driver in _drivers(positions, wanted / 2)]
        results = [warp.forward(positions) for warp in trials]
        volumes = [_log_volume(warped) + jacobian.mean() for warped, jacobian in results]
        if not trials or not min(volumes) < _log_volume(positions) - wanted:
            break
        best = int(np.argmin(volumes))
        warps.append(trials[best])
        positions = results[best][0]
    return tuple(warps)


def _significant(gram: Array, moments: Array, variances: Array) -> Array:
    """Coefficients (3, j) of j regressions, each of the lowest degree that its data allow."""
    coefficients = np.zeros((3, len(gram)))
    for terms in (1, 2, 3):
        inverse = np.linalg.inv(gram[:, :terms, :terms])
        fitted = (inverse @ moments[:, :terms])[..., 0].T
        least = _SIGNIFICANT**2 * inverse[:, -1, -1] * variances if terms > 1 else 0
        needed = fitted[-1] ** 2 > least
        coefficients[:terms, needed] = fitted[:, needed]
    return coefficients


def _drivers(positions: Array, wanted: float) -> list[int]:
    """The axis that best explains a bend and the one that best explains a funnel, if they do."""
    count, dimension = positions.shape
    centred = positions - positions.mean(axis=0)
    covariance = regularised(centred.T @ centred / count)
    white = centred @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    t = centred / np.sqrt(np.diag(covariance))
    squares = t * t
    curved = squares - 1 - t * (np.einsum("nd,nd->d", squares, t) / count)
    norms = count * np.einsum("nd,nd->d", curved, curved) + 1e-300
    bend = ((white.T @ curved) ** 2).sum(axis=0) / norms / 2
    beside = np.einsum("nd,nd->n", white, white)[:, None] - squares
    # The regression is in logarithms, or the few points at a wide funnel's mouth would decide.
    slopes = np.einsum("nd,nd->d", np.log(np.maximum(beside, 1e-9)), t) / count
    funnel = (dimension - 1) * slopes**2 / 4
    return sorted({int(gain.argmax()) for gain in (bend, funnel) if gain.max() > wanted})


def _log_volume(positions: Array) -> float:
    return np.linalg.slogdet(regularised(np.cov(positions.T)))[1] / 2
