"""Cholesky factors of covariance matrices, in memory that follows their bandwidth.

A *band* (n, m, w) holds n symmetric or lower triangular matrices: entry [k, i, j] is element
(i + j, i) of matrix k. LAPACK takes them in one call, as the blocks of one long banded matrix.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky_banded, lapack

from calibrum import Array
from calibrum_plugins.numerics.kernels import Kernel

# Smooth kernels are singular to rounding error. The correlations left out are far smaller still.
_JITTER = 1e-9
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True)
class Cholesky:
    """L with L L' = C, for one matrix C that all vectors share, or for one matrix per vector."""

    lower: Array
    """The band of A L."""
    filter: Array | None = None
    """The band of A, a triangular matrix with unit diagonal that makes A C A' narrow."""

    @classmethod
    def of_band(cls, band: Array, filter: Array | None = None) -> "Cholesky":
        """Factorise A C A'. Raises `LinAlgError` unless it is positive definite."""
        lower = cholesky_banded(_for_lapack(band), lower=True, check_finite=False)
        return cls(lower.T.reshape(band.shape), filter)

    @classmethod
    def of_matrix(cls, matrix: Array) -> "Cholesky":
        """Factorise a symmetric matrix (m, m)."""
        count = len(matrix)
        width = max(k + 1 for k in range(count) if k == 0 or matrix.diagonal(k).any())
        band = np.zeros((1, count, width))
        for k in range(width):
            band[0, : count - k, k] = matrix.diagonal(k)
        return cls.of_band(band)

    @classmethod
    def of_kernel(cls, kernel: Kernel, points: Array, lengths: Array, nuggets: Array) -> "Cholesky":
        """Factorise K + diag(nugget) for lengths (n, 1) and nuggets (n, m).

        The points (m, k) are sorted by their first coordinate.
        """
        count, width = len(points), bandwidth(kernel, points[:, 0], lengths.max())
        partners = np.arange(count)[:, None] + np.arange(width)
        squares = sum((x.take(partners, mode="clip") - x[:, None]) ** 2 for x in points.T)
        band = kernel.value(squares / lengths[..., None] ** 2)
        band[(partners >= count) | (band < _NEGLIGIBLE)] = 0
        band[..., 0] += nuggets + _JITTER
        return cls.of_band(band)

    @classmethod
    def of_markov(cls, times: Array, lengths: Array, nuggets: Array) -> "Cholesky":
        """The same for the exponential kernel on sorted times (m,), at a cost that is linear in m.

        With rho_i = exp(-(t_{i+1} - t_i) / length), the values x_{i+1} - rho_i x_i are independent.
        """
        steps = np.diff(times, append=np.inf) / lengths
        rho = np.exp(-steps)
        inherited = np.roll(rho * rho * nuggets - np.expm1(-2 * steps), 1, axis=1)
        band = np.stack([inherited + nuggets, -rho * nuggets], axis=-1)
        return cls.of_band(band, np.stack([np.ones_like(rho), -rho], axis=-1))

    @property
    def log_determinant(self) -> Array:
        """log det L, (n,)."""
        return np.log(self.lower[..., 0]).sum(axis=1)

    def solve(self, vectors: Array, transposed: bool = False) -> Array:
        """L^-1 v, or L'^-1 v, for vectors (n, m)."""
        if self.filter is None:
            return _solve(self.lower, vectors, transposed)
        if transposed:
            return _times(self.filter, _solve(self.lower, vectors, True), True)
        return _solve(self.lower, _times(self.filter, vectors, False), False)

    def times(self, vectors: Array, transposed: bool = False) -> Array:
        """L v, or L'v, for vectors (n, m)."""
        if self.filter is None:
            return _times(self.lower, vectors, transposed)
        if transposed:
            return _times(self.lower, _solve(self.filter, vectors, True), True)
        return _solve(self.filter, _times(self.lower, vectors, False), False)


def bandwidth(kernel: Kernel, positions: Array, length: float) -> int:
    """How many sorted positions (m,), its own included, one of them can be correlated with."""
    distances = np.arange(1.0, 50.0)
    reach = length * distances[np.argmax(kernel.value(distances**2) < _NEGLIGIBLE)]
    ends = np.searchsorted(positions, positions + reach, side="right")
    return int((ends - np.arange(len(positions))).max())


def _for_lapack(band: Array) -> Array:
    return band.reshape(-1, band.shape[-1]).T


def _times(band: Array, vectors: Array, transposed: bool) -> Array:
    product = band[..., 0] * vectors
    for k in range(1, band.shape[-1]):
        if transposed:
            product[:, :-k] += band[:, :-k, k] * vectors[:, k:]
        else:
            product[:, k:] += band[:, :-k, k] * vectors[:, :-k]
    return product


def _solve(band: Array, vectors: Array, transposed: bool) -> Array:
    # In one long system a NaN would spread from its own vector to all the later ones.
    finite = np.isfinite(vectors).all(axis=1, keepdims=True)
    columns = np.where(finite, vectors, 0).reshape(-1, len(band) * band.shape[1]).T
    solved, _ = lapack.dtbtrs(
        _for_lapack(band), columns, uplo="L", trans="T" if transposed else "N", overwrite_b=True
    )
    return np.where(finite, solved.T.reshape(vectors.shape), np.nan)
