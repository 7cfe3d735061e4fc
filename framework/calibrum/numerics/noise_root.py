"""A noise covariance as an operator, so that it needs no m-by-m matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array


class NoiseRoot(ABC):
    """Any L whose product L L' is the covariance of m errors. It acts on rows (n, m) or (m,)."""

    @abstractmethod
    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        """L x, which colours white noise; or L'x."""

    @abstractmethod
    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        """L^-1 x, which whitens the errors; or L'^-1 x."""

    @staticmethod
    def of(factor: ArrayLike) -> "NoiseRoot":
        """From the sds (m,) of independent errors, or a lower Cholesky factor (m, m)."""
        array = np.asarray(factor, dtype=float)
        return _Diagonal(array) if array.ndim == 1 else _Triangular(array)

    @staticmethod
    def joined(parts: Sequence[tuple["NoiseRoot", slice]]) -> "NoiseRoot":
        """From the roots of independent blocks, each with its place in the vector."""
        return parts[0][0] if len(parts) == 1 else _Blocks(parts)


@dataclass(frozen=True)
class _Diagonal(NoiseRoot):
    sd: Array

    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        return rows * self.sd

    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        return rows / self.sd


@dataclass(frozen=True)
class _Triangular(NoiseRoot):
    lower: Array

    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        return rows @ (self.lower if transposed else self.lower.T)

    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        from scipy.linalg import solve_triangular

        return solve_triangular(self.lower, rows.T, "T" if transposed else "N", lower=True).T


@dataclass(frozen=True)
class _Blocks(NoiseRoot):
    parts: Sequence[tuple[NoiseRoot, slice]]

    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        return np.hstack([r.times(rows[..., at], transposed=transposed) for r, at in self.parts])

    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        return np.hstack([r.solve(rows[..., at], transposed=transposed) for r, at in self.parts])
