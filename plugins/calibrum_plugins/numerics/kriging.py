"""Gaussian-process regression of many outputs that share one covariance.

Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 2 and 5.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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


class Hyperprior(NamedTuple):
    """The limits of one of `Covariance.logs`, and a normal prior about its expected value."""

    low: float
    high: float
    expected: float
    precision: float

    @classmethod
    def of(
        cls, low: float, high: float, expected: float, precision: float = 0, unit: float = 1
    ) -> "Hyperprior":
        """From values in multiples of `unit`. The precision is that of their logarithm."""
        low, high, expected = np.log(unit) + np.log([low, high, expected])
        return cls(low, high, expected, precision)


def most_likely(
    starts: Sequence[Covariance],
    hyperpriors: Sequence[Hyperprior],
    x: Array,
    y: Array,
    steps: int,
    patterns: Array | None = None,
    weight: float = 1,
) -> Covariance:
    """Maximise the marginal likelihood of outputs y (n, m) from each start, and keep the best.

    Against the hyperpriors, the data count as `weight` independent outputs.
    """
    d, y, plane = x.shape[1], narrowed(y), _affine(x) @ _affine(x).T
    low, high, expected, precision = np.transpose(hyperpriors)
    patterns = np.ones((len(x), 1)) if patterns is None else patterns

    def cost(name: KernelName, logs: Array) -> tuple[float, Array]:
        candidate, kernel = Covariance(name, logs, d), KERNELS[name]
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
        away = precision / weight * (logs - expected)
        return value + 0.5 * away @ (logs - expected), 0.5 * gradient + away

    bounds = np.column_stack([low, high])
    fits = [_descend(cost, start, bounds, steps) for start in starts]
    return min(fits, key=lambda fit: fit[1])[0]


def _descend(
    cost: Callable[[KernelName, Array], tuple[float, Array]],
    start: Covariance,
    bounds: Array,
    steps: int,
) -> tuple[Covariance, float]:
    """The nearest minimum of a cost that gives its own gradient, and the cost there."""
    from scipy.optimize import minimize

    logs = np.clip(start.logs, *bounds.T)
    # L-BFGS takes the gradient itself as its first step in a box, so make that step modest.
    first, gradient = cost(start.kernel, logs)
    unit = max(1.0, float(np.linalg.norm(gradient)))

    def gain(logs: Array) -> tuple[float, Array]:
        value, gradient = cost(start.kernel, logs)
        return (value - first) / unit, gradient / unit

    options = {"maxfun": steps, "ftol": 0.002 / unit, "gtol": 0.05 / unit, "maxls": 8}
    found = minimize(gain, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return replace(start, logs=found.x), float(first + found.fun * unit)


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

    @property
    def standardised_errors(self) -> Array:
        """The left-out errors (n, m), each over its predicted standard deviation."""
        errors, variances = self.left_out
        return errors / np.sqrt(variances)[:, None]

    def error_shape(self, rows: Array | slice) -> Array:
        """A matrix (j, m) that turns j standard normals into an error of unit predicted variance.

        It comes from these runs' left-out errors, and is enlarged if they are under that variance.
        """
        errors = self.standardised_errors[rows]
        shape = np.linalg.qr(errors / np.sqrt(len(errors)), mode="r")
        return shape / np.clip(np.linalg.norm(shape), 1e-300, 1)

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
