"""A stationary kernel's eigenvectors, along which its likelihood is a plain sum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from calibrum import Array
from calibrum_plugins.numerics.kernels import Kernel

# So many steps in the logarithm lead from just above a kernel's trace to its rounding error.
MOST_TERMS = 72
_EIGENVALUE_STEP = 0.5
_STENCIL = np.arange(-2, 4)
_LAGRANGE = np.linalg.inv(np.vander(_STENCIL))


class Terms(NamedTuple):
    """Eigenvalues (j,), how often each occurs (j,), and the squared residuals (n, j) along it."""

    values: Array
    counts: Array
    squares: Array

    def added_deviance(self, ratios: Array) -> Array:
        """How -2 log L changes when `ratios` (n,) times the kernel is added to a unit noise."""
        gains = ratios[..., None] * self.values
        explained = np.einsum("...j,...j->...", self.squares, gains / (1 + gains))
        return np.einsum("...j,...j->...", self.counts, np.log1p(gains)) - explained


@dataclass(frozen=True)
class Spectra:
    """The kernel K in units of the noise sds (m,). Each length is decomposed when first needed."""

    kernel: Kernel
    along: Array
    sd: Array
    _known: dict[float, tuple[Array, Array]] = field(default_factory=dict, kw_only=True)

    def at(self, length: float) -> tuple[Array, Array]:
        """The eigenvalues (rank,) that exceed rounding error, and their vectors (m, rank)."""
        if length not in self._known:
            matrix = self.kernel.matrix(self.along, self.along, length)
            values, vectors = np.linalg.eigh(matrix / np.outer(self.sd, self.sd))
            kept = np.flatnonzero(values > 1e-14 * values[-1])[::-1]
            self._known[length] = values[kept], vectors[:, kept]
        return self._known[length]

    def terms(self, residuals: Array) -> Callable[[float], Terms]:
        """The terms of residuals (n, m), for any length."""

        def at(length: float) -> Terms:
            values, vectors = self.at(length)
            return Terms(values, np.ones_like(values), (residuals @ vectors) ** 2)

        return at


@dataclass(frozen=True)
class LongSpectra(Spectra):
    """For many measurements: few lengths are decomposed, and few terms are summed.

    The likelihood is smooth in the logarithms of the length and of each eigenvalue. So both are
    shared out among the nodes of a fixed grid, with the weights of a quintic through those nodes.
    """

    step: float | None
    """The spacing of the log lengths, or None if there is only one length."""
    span: Array | None = None
    """Orthonormal columns (m, r) that hold every residual, if there are such."""
    _binned: dict[float, tuple[Array, Array]] = field(default_factory=dict, init=False)

    def within(self, rows: Array) -> Self:
        """The same for residuals in the span of rows (n, m), at a cost of r m each and not m^2."""
        rows = rows[np.isfinite(rows).all(axis=1) & rows.any(axis=1)]
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        sizes, mixes = np.linalg.eigh(rows @ rows.T)
        independent = mixes[:, sizes > 1e-15 * len(rows)].T @ rows
        if 2 * len(independent) > len(self.sd):
            return self
        return replace(self, span=np.linalg.qr(independent.T)[0])

    def terms(self, residuals: Array) -> Callable[[float], Terms]:
        within = self.within(residuals) if self.span is None else self
        coordinates = within._coordinates(residuals)
        at_node = cache(lambda node: within._sums(coordinates, node))

        def at(length: float) -> Terms:
            (nodes,), (shares,) = self._stencils(np.array([length]))
            parts = [at_node(node) for node in nodes]
            sums = np.zeros((max(map(len, parts)), 1 + len(residuals)))
            for part, share in zip(parts, shares, strict=True):
                sums[: len(part)] += share * part
            return Terms(self._grid[: len(sums)], sums[:, 0], sums[:, 1:].T)

        return at

    def terms_at(self, residuals: Array, lengths: Array) -> Terms:
        """The terms of residuals (n, m) that have a length (n,) each."""
        coordinates = self._coordinates(residuals)
        counts, squares = np.zeros((2, len(residuals), MOST_TERMS))
        for node, rows, shares in self._nodes(lengths):
            sums = self._sums(coordinates[rows], node)
            counts[rows, : len(sums)] += shares * sums[:, 0]
            squares[rows, : len(sums)] += shares * sums[:, 1:].T
        return Terms(self._grid, counts, squares)

    def power(self, rows: Array, ratios: Array, lengths: Array, exponent: float) -> Array:
        """Rows (n, m) times (I + ratio K)^exponent, with a ratio and a length (n,) each."""
        result = rows.copy()
        for node, some, shares in self._nodes(lengths):
            values, vectors = self.at(node)
            changes = (1 + ratios[some, None] * values) ** exponent - 1
            result[some] += (rows[some] @ vectors * changes * shares) @ vectors.T
        return result

    def conditioned(
        self, residuals: Array, ratios: Array, lengths: Array, at: Array
    ) -> tuple[Array, Array]:
        """The mean and variance (n, k) at k coordinates, of a process ratio K under unit noise."""
        means, explained = np.zeros((2, len(residuals), len(at)))
        for node, some, shares in self._nodes(lengths):
            values, vectors = self.at(node)
            cross = vectors.T / self.sd @ self.kernel.matrix(self.along, at, node)
            gains = shares / (1 / ratios[some, None] + values)
            means[some] += (residuals[some] @ vectors * gains) @ cross
            explained[some] += gains @ cross**2
        return means, ratios[:, None] * (1 - explained)

    def _nodes(self, lengths: Array) -> Iterator[tuple[float, Array, Array]]:
        """Each decomposed length, the entries (k,) of `lengths` near it, and its shares (k, 1)."""
        nodes, shares = self._stencils(lengths)
        for node in np.unique(nodes):
            rows, columns = np.nonzero(nodes == node)
            yield node, rows, shares[rows, columns, None]

    def _stencils(self, lengths: Array) -> tuple[Array, Array]:
        """The decomposed lengths (n, k) that stand for each length, and their shares (n, k)."""
        if self.step is None:
            return lengths[:, None], np.ones((len(lengths), 1))
        nodes, shares = _shared_out(np.log(lengths) / self.step)
        return np.exp(nodes * self.step), shares

    def _coordinates(self, residuals: Array) -> Array:
        return residuals if self.span is None else residuals @ self.span

    def _sums(self, coordinates: Array, length: float) -> Array:
        """For the first j eigenvalues of the grid, the count and then the squares: (j, 1 + n)."""
        if length not in self._binned:
            values, vectors = self.at(length)
            nodes, shares = _shared_out(np.log(self._grid[0] / values) / _EIGENVALUE_STEP)
            nodes = nodes.clip(0, MOST_TERMS - 1)
            bins = np.zeros((nodes.max() + 1, len(values)))
            np.add.at(bins, (nodes, np.arange(len(values))[:, None]), shares)
            self._binned[length] = vectors if self.span is None else self.span.T @ vectors, bins
        vectors, bins = self._binned[length]
        return np.column_stack([bins.sum(axis=1), bins @ np.square(coordinates @ vectors).T])

    @cached_property
    def _grid(self) -> Array:
        """Eigenvalues, from just above the trace down to its rounding error."""
        return np.sum(self.sd**-2.0) * np.exp(_EIGENVALUE_STEP * (3 - np.arange(MOST_TERMS)))


def _shared_out(positions: Array) -> tuple[Array, Array]:
    """The six whole numbers (n, 6) around each position, and their weights in a quintic."""
    below, rest = np.divmod(positions, 1)
    return below.astype(int)[:, None] + _STENCIL, np.vander(rest, len(_STENCIL)) @ _LAGRANGE
