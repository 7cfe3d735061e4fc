"""Orthonormal polynomials in one variable, and products of them in many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calibrum import IN_CACHE, Array, batches

MAX_DEGREE = 40


@dataclass(frozen=True)
class Family:
    """Orthonormal polynomials with t p_k = b_(k+1) p_(k+1) + a_k p_k + b_k p_(k-1)."""

    a: Array
    b: Array

    @classmethod
    def of_measure(cls, nodes: Array, weights: Array) -> "Family":
        """The family of a discrete probability measure, by the Stieltjes procedure."""
        a, b = np.zeros((2, MAX_DEGREE + 1))
        previous, current = np.zeros_like(nodes), np.sqrt(weights)
        for k in range(MAX_DEGREE):
            a[k] = current @ (nodes * current)
            following = (nodes - a[k]) * current - b[k] * previous
            b[k + 1] = np.linalg.norm(following)
            previous, current = current, following / b[k + 1]
        return cls(a, b)

    def values(self, t: Array, degree: int) -> Array:
        """The polynomials up to a degree at t (n,), as (n, degree + 1)."""
        return _recur(self.a[:, None], self.b[:, None], t[None], degree)[:, 0].T


_K = np.arange(MAX_DEGREE + 1.0)
LEGENDRE = Family(np.zeros_like(_K), _K / np.sqrt(np.abs(4 * _K**2 - 1)))
"""For a variable that is uniform on (-1, 1)."""


class Basis:
    """Products of one polynomial for each of d variables. `indices` (p, d) holds their degrees.

    Each term costs one multiplication: it is a parent, the term without its last variable, times
    one factor.
    """

    def __init__(self, indices: Array, families: Family | Sequence[Family]) -> None:
        self.indices = indices
        self._used = np.flatnonzero(indices.any(axis=0))
        self._degree = int(indices.max(initial=0))
        chosen = [families if isinstance(families, Family) else families[i] for i in self._used]
        self._a = np.reshape([family.a for family in chosen], (-1, MAX_DEGREE + 1)).T
        self._b = np.reshape([family.b for family in chosen], (-1, MAX_DEGREE + 1)).T

        # A node is a product of the first few factors of some term. Node 0 is the constant.
        term, variable = np.nonzero(indices[:, self._used])
        factor = indices[term, self._used[variable]].astype(int) * len(self._used) + variable
        depth = np.arange(len(term)) - np.searchsorted(term, term)
        factor_count = (self._degree + 1) * len(self._used)
        self._node = np.zeros(len(indices), dtype=int)
        self._node_count = 1
        self._steps: list[tuple[slice, Array, Array]] = []
        for level in range(depth.max(initial=-1) + 1):
            here = depth == level
            pairs = self._node[term[here]] * factor_count + factor[here]
            pairs, inverse = np.unique(pairs, return_inverse=True)
            self._node[term[here]] = self._node_count + inverse
            nodes = slice(self._node_count, self._node_count + len(pairs))
            self._steps.append((nodes, *np.divmod(pairs, factor_count)))
            self._node_count = nodes.stop

    def __len__(self) -> int:
        return len(self.indices)

    def values(self, t: Array) -> Array:
        """The terms (n, p) at variables t (n, d). Each term's values are contiguous in memory."""
        values = np.empty((len(self), len(t)))
        for rows, nodes in self._batches(t):
            values[:, rows] = nodes[self._node]
        return values.T

    def combine(self, t: Array, coefficients: Array) -> Array:
        """`values(t) @ coefficients`, (n, m), without ever holding all the values."""
        if coefficients.shape[1] > len(self):
            return self.values(t) @ coefficients
        by_node = np.zeros((self._node_count, coefficients.shape[1]))
        by_node[self._node] = coefficients
        result = np.empty((len(t), coefficients.shape[1]))
        for rows, nodes in self._batches(t):
            np.matmul(nodes.T, by_node, out=result[rows])
        return result

    def _batches(self, t: Array) -> Iterator[tuple[slice, Array]]:
        for rows in batches(len(t), self._node_count, IN_CACHE // 4, fewest=64):
            batch = t[rows].T[self._used]
            factors = _recur(self._a, self._b, batch, self._degree).reshape(-1, batch.shape[1])
            nodes = np.empty((self._node_count, batch.shape[1]))
            nodes[0] = 1
            for made, parent, factor in self._steps:
                np.take(factors, factor, axis=0, out=nodes[made], mode="clip")
                if made.start > 1:
                    nodes[made] *= nodes[parent]
            yield rows, nodes


def _recur(a: Array, b: Array, t: Array, degree: int) -> Array:
    """Polynomials (degree + 1, d, n) at t (d, n), for recurrence coefficients (degrees, d)."""
    table = np.empty((degree + 1, *t.shape))
    table[0] = 1
    for k in range(degree):
        following = np.subtract(t, a[k, :, None], out=table[k + 1])
        if k:
            following *= table[k]
            following -= b[k, :, None] * table[k - 1]
        following *= 1 / b[k + 1, :, None]
    return table
