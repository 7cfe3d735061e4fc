"""A discrepancy's likelihood at many hyperparameters, with no factorisation for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from calibrum import Array, Values
from calibrum_plugins.noise.discrepancy import DiscrepancyMisfit

Scan: TypeAlias = Callable[[Array, Array, Array], Array]
"""Rows (n,) of a batch, amplitudes (n, c) and indices (n, c) of shapes, to results (n, c).
The amplitudes and indices may have one row for all."""


class Scanner(ABC):
    """One table, with a list of shapes (lengths or centres) that its kernel may take."""

    def __init__(self, misfit: DiscrepancyMisfit, shapes: Array) -> None:
        self.misfit, self.shapes = misfit, shapes
        measurements, sigma = misfit.measurements, misfit.noise.sigma
        known = 1.0 if isinstance(sigma, str) else measurements.scale(sigma, {})[0]
        self.sd = np.broadcast_to(known, measurements.values.shape)

    @staticmethod
    def of(misfit: DiscrepancyMisfit, shapes: Array) -> "Scanner":
        return (_Trend if misfit.noise.is_trend else _Stationary)(misfit, shapes)

    def scan(self, predicted: Array, values: Values) -> Scan:
        """Prepare to find log-likelihoods of predictions (n, m)."""
        sigma = self.misfit.noise.sigma
        factor = values[sigma][:, None] if isinstance(sigma, str) else np.ones((1, 1))
        residuals = (self.misfit.measurements.values - predicted) / self.sd / factor
        constant = np.log(2 * np.pi * self.sd**2).sum() + 2 * len(self.sd) * np.log(factor)
        plain = _dot(residuals, residuals)[:, None] + constant
        change = self._change(residuals, factor**2)
        return lambda rows, *trials: -0.5 * (plain[rows] + change(rows, *trials))

    @abstractmethod
    def _change(self, residuals: Array, variance: Array) -> Scan:
        """What the discrepancy adds to -2 log L, for residuals in units of the noise.

        `variance` is that of a sampled sigma, (n, 1), or else 1, (1, 1).
        """


class _Stationary(Scanner):
    """Along the eigenvectors of the kernel, each length's likelihood is a sum over its rank."""

    def __init__(self, misfit: DiscrepancyMisfit, shapes: Array) -> None:
        super().__init__(misfit, shapes)
        self._vectors: dict[int, Array] = {}
        self._ranks = np.zeros(len(shapes), dtype=int)
        self._eigenvalues = np.zeros((len(shapes), len(self.sd)))

    def _change(self, residuals: Array, variance: Array) -> Scan:
        squares = np.zeros((len(self.shapes), *residuals.shape))
        ready = np.zeros(len(self.shapes), dtype=bool)

        def change(rows: Array, amplitudes: Array, shapes: Array) -> Array:
            for index in np.unique(shapes[~ready[shapes]]):
                vectors = self._decomposed(index)
                squares[index, :, : vectors.shape[1]] = (residuals @ vectors) ** 2
                ready[index] = True
            rank = self._ranks[shapes].max()
            ratios = amplitudes**2 / (variance[rows] if len(variance) > 1 else variance)
            gains = ratios[..., None] * self._eigenvalues[shapes, :rank]
            explained = _dot(squares[shapes, rows[:, None], :rank], gains / (1 + gains))
            return np.einsum("...i->...", np.log1p(gains)) - explained

        return change

    def _decomposed(self, index: int) -> Array:
        """The eigenvectors (m, rank) whose eigenvalues are more than rounding error."""
        if index not in self._vectors:
            along = self.misfit.along
            kernel = self.misfit.noise.covariance(along, along, 1.0, self.shapes[index])
            eigenvalues, vectors = np.linalg.eigh(kernel / np.outer(self.sd, self.sd))
            kept = eigenvalues > 1e-14 * eigenvalues[-1]
            self._ranks[index], self._vectors[index] = kept.sum(), vectors[:, kept]
            self._eigenvalues[index, : kept.sum()] = eigenvalues[kept]
        return self._vectors[index]


class _Trend(Scanner):
    """The kernel is s^2 a a' + (x - c a)(x - c a)' + R R', where a is a column of ones.

    Only x, the coordinate along the diagonal, sees the centre c. R holds the rest of them and
    joins the noise; the other two terms follow from Woodbury's identity.
    """

    def _change(self, residuals: Array, variance: Array) -> Scan:
        along = self.misfit.along.reshape(len(self.sd), -1)
        diagonal, stretch = along.mean(axis=1), np.sqrt(along.shape[1])
        rest, sizes, _ = np.linalg.svd((along - diagonal[:, None]) / self.sd[:, None], False)
        gains, middle = sizes**2 / variance, diagonal.mean()

        def inner(left: Array, right: Array) -> Array:
            product = _dot(left, right) - _dot(left @ rest * gains / (1 + gains), right @ rest)
            return np.broadcast_to(product, len(residuals))[:, None]

        a = 1 / (self.sd * np.sqrt(variance))
        x, r = stretch * (diagonal - middle) * a, residuals
        products = np.array([inner(*pair) for pair in ((a, a), (a, x), (x, x), (r, a), (r, x))])
        from_rest = (np.log1p(gains).sum(axis=1) - _dot(r, r))[:, None] + inner(r, r)

        def change(rows: Array, amplitudes: Array, shapes: Array) -> Array:
            aa, ax, xx, ra, rx = products[:, rows]
            s2, c = amplitudes**2, stretch * (self.shapes[shapes] - middle)
            determinant = 1 + xx - 2 * c * ax + c * c * aa + s2 * (aa + aa * xx - ax**2)
            explained = (rx - c * ra) ** 2 + s2 * (ra**2 * (1 + xx) - 2 * ra * rx * ax + rx**2 * aa)
            return from_rest[rows] + np.log(determinant) - explained / determinant

        return change


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...i,...i->...", left, right)
