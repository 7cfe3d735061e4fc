"""Piecewise Legendre polynomials on a bisected unit cube (Le Maître et al. 2004).

The difference between two children and their parent is a multi-wavelet detail. A cut is kept only
if that detail lowers the leave-one-out error.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from calibrum import Array, InputError
from calibrum_plugins.numerics.index_sets import total_degree
from calibrum_plugins.numerics.polynomials import LEGENDRE, Basis

_MOST_TERMS = 2000
_AXES_TRIED = 4
_WORTH_A_CUT = 0.95
"""A cut must leave less than this share of the error, since a smaller gain may be chance."""


@dataclass(frozen=True)
class Element:
    """A box, the runs in it, and their polynomial."""

    low: Array
    high: Array
    rows: Array
    coefficients: Array
    """Shape (p, m); terms that the runs cannot support are zero."""
    error: float
    """The box's probability times its mean squared leave-one-out residual."""
    worst: int
    """The run with the largest residual."""

    @property
    def probability(self) -> float:
        return float(np.prod(self.high - self.low))


def local_basis(dimension: int, degree: int) -> Basis:
    """The polynomials of one element."""
    if (count := comb(dimension + degree, degree)) > _MOST_TERMS:
        raise InputError(
            f"degree {degree} in {dimension} inputs gives {count:,} terms in each element, more "
            f"than the limit of {_MOST_TERMS:,}; lower `degree`"
        )
    return Basis(total_degree(dimension, degree), LEGENDRE)


@dataclass(frozen=True)
class Partitioner:
    """Bisects the cube for outputs y (n, m) at points `unit` (n, d)."""

    basis: Basis
    unit: Array
    y: Array
    tolerance: float
    """An element whose error is below the square of this is left whole."""
    depth: int
    """The most times that one input is halved."""

    def elements(self) -> tuple[list[Element], list[int]]:
        """The elements, and the tree in pre-order: the input of each cut, or -1 for an element."""
        ones = np.ones(self.unit.shape[1])
        return self._split(self._fit(np.zeros_like(ones), ones, np.arange(len(self.unit))))

    def is_rough(self, element: Element) -> bool:
        """Whether an element misses the tolerance, and can still be halved."""
        return element.error > self.tolerance**2 and bool(self.can_cut(element).any())

    def can_cut(self, element: Element) -> Array:
        """The inputs (d,) along which an element is not yet at the depth limit."""
        return element.high - element.low > 2.0**-self.depth

    def _split(self, parent: Element) -> tuple[list[Element], list[int]]:
        if parent.error <= self.tolerance**2:
            return [parent], [-1]
        upper = self.unit[parent.rows] >= (parent.low + parent.high) / 2
        smaller = np.minimum(upper.sum(axis=0), (~upper).sum(axis=0))
        degrees = self.basis.indices
        energy = np.square(parent.coefficients).sum(axis=1) @ degrees**2
        axes = np.argsort(-energy, kind="stable")
        axes = axes[((smaller > 0) & self.can_cut(parent))[axes]][:_AXES_TRIED]
        halves = {int(axis): self._halve(parent, axis, upper[:, axis]) for axis in axes}
        if halves:
            axis = min(halves, key=lambda axis: sum(half.error for half in halves[axis]))
            (left, left_cuts), (right, right_cuts) = map(self._split, halves[axis])
            if sum(element.error for element in left + right) < _WORTH_A_CUT * parent.error:
                return left + right, [axis, *left_cuts, *right_cuts]
        return [parent], [-1]

    def _halve(self, parent: Element, axis: int, upper: Array) -> list[Element]:
        low, high = parent.low.copy(), parent.high.copy()
        low[axis] = high[axis] = (low[axis] + high[axis]) / 2
        halves = (
            self._fit(parent.low, high, parent.rows[~upper]),
            self._fit(low, parent.high, parent.rows[upper]),
        )
        # One run has no error of its own to show, so its half is taken to be as bad as the whole.
        return [h if len(h.rows) > 1 else replace(h, error=parent.error / 2) for h in halves]

    def _fit(self, low: Array, high: Array, rows: Array) -> Element:
        """Least squares at the degree with the lowest leave-one-out error."""
        y = self.y[rows]
        sizes = np.cumsum(np.bincount(self.basis.indices.sum(axis=1)))
        sizes = sizes[(sizes == 1) | (1.5 * sizes <= len(rows))]
        terms = self.basis.values(2 * (self.unit[rows] - low) / (high - low) - 1)[:, : sizes[-1]]
        q, r = np.linalg.qr(terms)
        sizes = sizes[np.minimum.accumulate(np.abs(r.diagonal()))[sizes - 1] > 1e-8]
        r, projections = r[: sizes[-1], : sizes[-1]], q.T @ y
        inverse = np.linalg.inv(r)
        best, reach = (np.inf, 1), np.square(np.ptp(y, axis=0)).sum() / 8 or 1
        for size in sizes:
            residuals = y - q[:, :size] @ projections[:size]
            slack = np.maximum(1 - np.square(q[:, :size]).sum(axis=1), 1e-12)
            error = np.mean(np.square(residuals).sum(axis=1) / slack**2)
            # This factor counts against a fit that must reach into parts of the box with no runs.
            error *= 1 + np.square(inverse[:size, 1:size]).sum()
            # An inexact fit that swings far beyond its runs is following a jump, not a slope.
            swing = np.square(inverse[1:size, :size] @ projections[:size]).sum()
            best = min(best, (error * max(1, swing / reach) ** 2, size))
        error, size = best
        coefficients = np.zeros((len(self.basis), y.shape[1]))
        coefficients[:size] = inverse[:size, :size] @ projections[:size]
        worst = rows[np.square(y - q[:, :size] @ projections[:size]).sum(axis=1).argmax()]
        return Element(low, high, rows, coefficients, float(np.prod(high - low) * error), worst)
