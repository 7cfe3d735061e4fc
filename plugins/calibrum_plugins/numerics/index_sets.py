"""Sets of multi-indices (p, d), sorted by total degree, so that the constant comes first."""

import numpy as np

from calibrum import Array, InputError

MOST_TERMS = 200_000


def total_degree(dimension: int, degree: int) -> Array:
    """Indices with sum(alpha) <= degree."""
    return hyperbolic(dimension, degree, 1.0)


def hyperbolic(dimension: int, degree: int, q: float) -> Array:
    """Indices with sum(alpha^q) <= degree^q, which for q < 1 thins out interactions."""
    return _within(dimension, np.arange(degree + 1.0) ** q, MOST_TERMS)


def hyperbolic_cross(dimension: int, order: int, limit: int = MOST_TERMS) -> Array:
    """Indices with prod(alpha + 1) <= order + 1. More than `limit` is an `InputError`."""
    return _within(dimension, np.log1p(np.arange(order + 1.0)), limit)


def _within(dimension: int, costs: Array, limit: int) -> Array:
    """Indices whose degrees cost, in all, no more than the highest degree alone."""
    spent = np.zeros(1)
    steps = []
    for _ in range(dimension):
        parent, degree = np.nonzero(spent[:, None] + costs <= costs[-1] + 1e-9)
        if len(parent) > limit:
            raise InputError(
                f"degree {len(costs) - 1} in {dimension} inputs gives a basis of more than "
                f"{limit:,} terms, which is too large to build"
            )
        spent = spent[parent] + costs[degree]
        steps.append((parent.astype(np.int32), degree.astype(np.int8)))
    indices = np.empty((len(spent), dimension), dtype=np.int8)
    rows = np.arange(len(spent))[::-1]
    for axis, (parents, degrees) in reversed(list(enumerate(steps))):
        indices[:, axis], rows = degrees[rows], parents[rows]
    return indices[np.argsort(indices.sum(axis=1), kind="stable")]


def distinct(indices: Array) -> tuple[Array, Array]:
    """Each index once, in order of first appearance, and the new position of every given row."""
    rows = np.ascontiguousarray(indices).view(f"V{indices.shape[1] * indices.itemsize}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return indices[first[order]], np.argsort(order)[inverse]
