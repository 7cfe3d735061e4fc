"""Gaussian-process regression of many outputs that share one covariance.

Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 2 and 5.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from calibrum import Array, batches
from calibrum_plugins.numerics.kernels import KERNELS, KernelName, squared_distances

_JITTER = 2e-13
"""Added to the diagonal, relative to it, so that a Cholesky factor exists."""
_BATCH_ENTRIES = 100_000
"""Prediction handles this many kernel entries at once, which keeps them in cache."""


@dataclass(frozen=True)
class Covariance:
    """amplitude k(x, x') + trend (1 + x.x'), plus noise, summed over the outputs.

    The noise variance of the runs is `patterns @ noise`, for patterns (n, c) that the caller knows.
    """

    kernel: KernelName
    logs: Array
    """The logarithms of the d lengths, the amplitude, the trend and the c noise factors."""
    dimension: int

    @cached_property
    def lengths(self) -> Array:
        return np.exp(self.logs[: self.dimension])

    @property
    def amplitude(self) -> float:
        return np.exp(self.logs[self.dimension])

    @property
    def trend(self) -> float:
        return np.exp(self.logs[self.dimension + 1])

    @property
    def noise(self) -> Array:
        return np.exp(self.logs[self.dimension + 2 :])

    def between(self, left: Array, right: Array) -> Array:
        """The covariance (n, m) of the noise-free function."""
        matrix = KERNELS[self.kernel].matrix(left, right, self.lengths)
        matrix *= self.amplitude
        matrix += _affine(left) @ (self.trend * _affine(right).T)
        return matrix

    def at(self, points: Array) -> Array:
        """The diagonal of `between`."""
        return self.amplitude + self.trend * (1 + (points**2).sum(axis=1))


@dataclass(frozen=True)
class Search:
    """Where to look for a covariance. Each array is laid out as `Covariance.logs`."""

    low: Array
    high: Array
    expected: Array
    firmness: Array
    """The precision of a normal prior about `expected`; zero for none."""
    weight: float = 1.0
    """How many independent outputs the data count as, against that prior."""


def most_likely(
    start: Covariance, search: Search, x: Array, y: Array, patterns: Array, steps: int
) -> tuple[Covariance, float]:
    """Maximise the marginal likelihood of outputs y (n, m). Also return its negative logarithm."""
    from scipy.optimize import minimize

    d, kernel = start.dimension, KERNELS[start.kernel]
    y = narrowed(y)
    plane = _affine(x) @ _affine(x).T

    def cost(logs: Array) -> tuple[float, Array]:
        candidate = Covariance(start.kernel, logs, d)
        scaled = x / candidate.lengths
        squares = squared_distances(scaled, scaled)
        smooth = candidate.amplitude * kernel.value(squares)
        factor, jitter = _factorise(smooth + candidate.trend * plane, patterns @ candidate.noise)
        weights = cho_solve((factor, True), y, check_finite=False)
        value = 0.5 * np.vdot(y, weights) + np.log(factor.diagonal()).sum()
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        # d(cost) = tr(slope dK) / 2
        slope = lower + lower.T - np.diag(lower.diagonal()) - weights @ weights.T
        diagonal = slope.diagonal()
        same = kernel.decay is kernel.value
        pull = slope * (smooth if same else candidate.amplitude * kernel.decay(squares))
        np.fill_diagonal(pull, 0)
        gradient = np.concatenate(
            [
                2 * (pull.sum(axis=1) @ scaled**2 - np.sum(scaled * (pull @ scaled), axis=0)),
                [np.vdot(slope, smooth) + jitter * candidate.amplitude * diagonal.sum()],
                [candidate.trend * (np.vdot(slope, plane) + jitter * diagonal @ plane.diagonal())],
                candidate.noise * (diagonal @ patterns),
            ]
        )
        away = search.firmness / search.weight * (logs - search.expected)
        return value + 0.5 * away @ (logs - search.expected), 0.5 * gradient + away

    logs = np.clip(start.logs, search.low, search.high)
    # L-BFGS takes the gradient itself as its first step in a box, so make that step modest.
    first, gradient = cost(logs)
    unit = max(1.0, float(np.linalg.norm(gradient)))

    def gain(logs: Array) -> tuple[float, Array]:
        value, gradient = cost(logs)
        return (value - first) / unit, gradient / unit

    found = minimize(
        gain,
        logs,
        jac=True,
        method="L-BFGS-B",
        bounds=list(zip(search.low, search.high, strict=True)),
        options={"maxfun": steps, "ftol": 0.002 / unit, "gtol": 0.05 / unit, "maxls": 8},
    )
    return Covariance(start.kernel, found.x, d), float(first + found.fun * unit)


class Process:
    """A Gaussian process given outputs y (n, m) at x (n, d), with noise variances (n,).

    Variances are of all m outputs together; how they divide among outputs is the caller's to say.
    """

    def __init__(self, covariance: Covariance, x: Array, y: Array, noise: Array) -> None:
        self.covariance, self.x, self.y, self.noise = covariance, x, y, noise
        self._factor = _factorise(covariance.between(x, x), noise)[0]
        self.weights = cho_solve((self._factor, True), y, check_finite=False)

    def mean(self, points: Array) -> Array:
        """The predicted outputs (k, m)."""
        parts = self._batches(points)
        return np.concatenate([self.covariance.between(b, self.x) @ self.weights for b in parts])

    def variance(self, points: Array) -> Array:
        """The variance (k,) of the noise-free function."""
        explained = [(self._explained(part) ** 2).sum(axis=0) for part in self._batches(points)]
        before = self.covariance.at(points)
        return np.maximum(before - np.concatenate(explained), 1e-16 * before)

    def joint(self, left: Array, right: Array) -> Array:
        """The covariance of the noise-free function between two sets of points."""
        first = self._explained(left)
        second = first if right is left else self._explained(right)
        return self.covariance.between(left, right) - first.T @ second

    @cached_property
    def left_out(self) -> tuple[Array, Array]:
        """Each run's outputs minus their prediction from the rest (n, m), and its variance (n,)."""
        variances = 1 / lapack.dpotri(self._factor, lower=True)[0].diagonal()
        return self.weights * variances[:, None], variances

    def _explained(self, points: Array) -> Array:
        cross = self.covariance.between(points, self.x).T
        return solve_triangular(
            self._factor, cross, lower=True, overwrite_b=True, check_finite=False
        )

    def _batches(self, points: Array) -> list[Array]:
        parts = batches(len(points), len(self.x), _BATCH_ENTRIES, fewest=64)
        return [points[rows] for rows in parts] or [points]


def narrowed(y: Array) -> Array:
    """Outputs (n, m) in at most n columns, with the same marginal likelihood."""
    return np.transpose(np.linalg.qr(y.T, mode="r")) if y.shape[1] > len(y) else y


def _affine(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def _factorise(matrix: Array, noise: Array) -> tuple[Array, float]:
    """The lower Cholesky factor of matrix + noise, and the relative jitter that it took."""
    diagonal, jitter = matrix.diagonal().copy(), _JITTER
    while jitter < 1:
        np.fill_diagonal(matrix, diagonal * (1 + jitter) + noise)
        factor, failed = lapack.dpotrf(matrix, lower=True)
        if not failed:
            return factor, jitter
        jitter *= 10
    raise np.linalg.LinAlgError("the covariance of the runs is not finite")
