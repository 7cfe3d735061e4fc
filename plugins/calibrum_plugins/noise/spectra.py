"""A discrepancy's likelihood at many hyperparameters, from one eigendecomposition per length.

In units of the measurement noise the covariance is I + g K + b a a', where a is a column of ones.
A stationary kernel has g = (amplitude / sigma)^2 and b = 0; the dot product has g = 1 / sigma^2 and
b = (amplitude / sigma)^2. Along the eigenvectors of K, all that remains is a sum over its rank.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from calibrum import Array, Values
from calibrum_plugins.noise.discrepancy import DiscrepancyMisfit

Scan: TypeAlias = Callable[[Array, Array, Array], Array]
"""Rows (n,) of a batch, amplitudes (n, c) and indices (n, c) of shapes, to log-likelihoods (n, c).
The amplitudes and indices may have one row for all."""


class Spectra:
    """One table's kernel at a list of lengths or centres. Each is decomposed when first needed."""

    def __init__(self, misfit: DiscrepancyMisfit, shapes: Array) -> None:
        self._misfit, self._noise, self._shapes = misfit, misfit.noise, shapes
        measurements, sigma = misfit.measurements, misfit.noise.sigma
        known = 1.0 if isinstance(sigma, str) else measurements.scale(sigma, {})[0]
        self._sd = np.broadcast_to(known, measurements.values.shape)
        self._constant = np.log(2 * np.pi * self._sd**2).sum()
        self._vectors: dict[int, Array] = {}
        self._ranks = np.zeros(len(shapes), dtype=int)
        self._eigenvalues, self._ones = np.zeros((2, len(shapes), len(self._sd)))

    def scan(self, predicted: Array, values: Values) -> Scan:
        """Prepare to try hyperparameters on predictions (n, m)."""
        residuals = (self._misfit.measurements.values - predicted) / self._sd
        sigma, size = self._noise.sigma, len(self._sd)
        variances = values[sigma] ** 2 if isinstance(sigma, str) else np.ones(len(predicted))
        lengths, overlaps = np.einsum("ij,ij->i", residuals, residuals), residuals @ (1 / self._sd)
        projections = np.zeros((len(self._shapes), *predicted.shape))
        ready = np.zeros(len(self._shapes), dtype=bool)

        def log_likelihood(rows: Array, amplitudes: Array, shapes: Array) -> Array:
            for index in np.unique(shapes[~ready[shapes]]):
                vectors = self._decomposed(index)
                projections[index, :, : vectors.shape[1]], ready[index] = residuals @ vectors, True
            rank = self._ranks[shapes].max()
            variance = variances[rows, None] if isinstance(sigma, str) else variances[:1, None]
            ratio = amplitudes**2 / variance
            weight = 1 / variance if self._noise.is_trend else ratio
            gains = weight[..., None] * self._eigenvalues[shapes, :rank]
            along = projections[shapes, rows[:, None], :rank]
            explained = along * (gains / (1 + gains))
            squares = lengths[rows, None] - _dot(explained, along)
            log_determinant = np.einsum("...i->...", np.log1p(gains)) + size * np.log(variance)
            if self._noise.is_trend:
                ones = self._ones[shapes, :rank]
                own = (self._sd**-2).sum() - _dot(ones * gains / (1 + gains), ones)
                shared = overlaps[rows, None] - _dot(explained, ones)
                squares = squares - ratio * shared**2 / (1 + ratio * own)
                log_determinant = log_determinant + np.log1p(ratio * own)
            return -0.5 * (squares / variance + log_determinant + self._constant)

        return log_likelihood

    def _decomposed(self, index: int) -> Array:
        """The eigenvectors (m, rank) whose eigenvalues are more than rounding error."""
        if index not in self._vectors:
            along = self._misfit.along
            kernel = self._noise.structure(along, along, self._shapes[index])
            eigenvalues, vectors = np.linalg.eigh(kernel / np.outer(self._sd, self._sd))
            kept = eigenvalues > 1e-14 * eigenvalues[-1]
            self._ranks[index] = rank = kept.sum()
            self._vectors[index] = vectors[:, kept]
            self._eigenvalues[index, :rank] = eigenvalues[kept]
            self._ones[index, :rank] = (1 / self._sd) @ vectors[:, kept]
        return self._vectors[index]


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...i,...i->...", left, right)
