"""Covariance kernels (Rasmussen & Williams 2006, chapter 4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from calibrum import Array

KernelName: TypeAlias = Literal["squared-exponential", "exponential", "matern-3/2", "matern-5/2"]
"""The stationary kernels. The exponential one is Matern 1/2."""


@dataclass(frozen=True)
class Kernel:
    """A correlation k as a function of s = |(x - x') / length|^2, an array of any shape."""

    value: Callable[[Array], Array]
    """k(s), which is 1 at s = 0."""
    decay: Callable[[Array], Array]
    """-2 dk/ds. Times one axis's share of s, it is dk/d(log length) for that axis."""

    def matrix(self, left: Array, right: Array, length: Array | float = 1.0) -> Array:
        """Correlations (n, m) between points (n,) or (n, k) and points (m,) or (m, k)."""
        return self.value(squared_distances(_rows(left) / length, _rows(right) / length))


def squared_distances(left: Array, right: Array) -> Array:
    """|x - x'|^2 (n, m), from differences, so that points far from the origin lose no digits."""
    from scipy.spatial.distance import cdist

    return cdist(_rows(left), _rows(right), "sqeuclidean")


def dot_product(left: Array, right: Array, centre: Array | float = 0.0) -> Array:
    """(x - centre) . (x' - centre), (n, m): the covariance of a plane of unknown slope."""
    return (_rows(left) - centre) @ (_rows(right) - centre).T


def _rows(points: Array) -> Array:
    return points[:, None] if points.ndim == 1 else points


def _squared_exponential(s: Array) -> Array:
    return np.exp(-0.5 * s)


def _exponential(s: Array) -> Array:
    return np.exp(-np.sqrt(s))


def _exponential_decay(s: Array) -> Array:
    # Infinite at 0, where the share of s that it multiplies goes to 0 faster.
    r = np.sqrt(s)
    return np.divide(np.exp(-r), r, out=np.zeros_like(r), where=r > 0)


def _matern32(s: Array) -> Array:
    r = np.sqrt(3 * s)
    return (1 + r) * np.exp(-r)


def _matern32_decay(s: Array) -> Array:
    return 3 * np.exp(-np.sqrt(3 * s))


def _matern52(s: Array) -> Array:
    r = np.sqrt(5 * s)
    return (1 + r + 5 / 3 * s) * np.exp(-r)


def _matern52_decay(s: Array) -> Array:
    r = np.sqrt(5 * s)
    return 5 / 3 * (1 + r) * np.exp(-r)


KERNELS: dict[KernelName, Kernel] = {
    "squared-exponential": Kernel(_squared_exponential, _squared_exponential),
    "exponential": Kernel(_exponential, _exponential_decay),
    "matern-3/2": Kernel(_matern32, _matern32_decay),
    "matern-5/2": Kernel(_matern52, _matern52_decay),
}
