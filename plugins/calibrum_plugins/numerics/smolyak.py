"""Smolyak sparse grids on nested Leja nodes, for any marginals.

Level l of an input has 2l + 1 nodes. A `Subgrid` names a tensor grid by repeating each input once
for each of its levels: (0, 0, 2) is level 2 of input 0 with level 1 of input 2. A grid's
polynomial is the sum of its subgrids' surpluses, each the product over inputs of the change from
one level to the next (Conrad and Marzouk 2013).
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np

from calibrum import Array, Design, InputError, Prior
from calibrum_plugins.numerics.chaos import SCORES, Chaos, Variable, variables_of
from calibrum_plugins.numerics.polynomials import MAX_DEGREE

Subgrid: TypeAlias = tuple[int, ...]
Node: TypeAlias = tuple[tuple[int, int], ...]
"""Pairs of an input and its node's number, for the inputs that are off node 0."""

MAX_LEVEL = (MAX_DEGREE - 1) // 2


class Rule:
    """One input's nodes, and the maps from values there to changes in chaos coefficients.

    Each node maximises its distance to the earlier ones, weighted by the Christoffel function.
    Like Gauss nodes, they stay inside the bounds and out of the far tails.
    """

    def __init__(self, variable: Variable) -> None:
        usable = np.abs(SCORES) <= 8
        t = variable.nodes[usable]
        values = variable.family.values(t, MAX_DEGREE)
        penalty = 0.5 * np.log(np.cumsum(values**2, axis=1))
        symmetric = np.allclose(t, -t[::-1], atol=1e-6)
        chosen = [int(np.abs(t).argmin())]
        while len(chosen) <= 2 * MAX_LEVEL:
            if symmetric and len(chosen) % 2 == 0:
                chosen.append(len(t) - 1 - chosen[-1])
                continue
            with np.errstate(divide="ignore"):
                merit = np.log(np.abs(t[:, None] - t[chosen])).sum(axis=1)
            merit -= penalty[:, (len(chosen) + 1) // 2 * 2 + 1]
            chosen.append(int(np.where(symmetric & (t < 0), -np.inf, merit).argmax()))
        self.variables = t[chosen]
        self.points = variable.marginal.from_normal(SCORES[usable][chosen])
        self._vandermonde = values[chosen]
        self._changes: dict[tuple[int, bool], Array] = {}

    def change(self, level: int, projection: bool) -> Array:
        """The square matrix from values at a level's nodes to what it adds to the level below."""
        if (level, projection) not in self._changes:
            change = self._coefficients(level, projection)
            change[:-2, :-2] -= self._coefficients(level - 1, projection)
            self._changes[level, projection] = change
        return self._changes[level, projection]

    def _coefficients(self, level: int, projection: bool) -> Array:
        terms = self._vandermonde[: 2 * level + 1, : 2 * level + 1]
        norms = np.linalg.norm(terms, axis=1)
        interpolation = np.linalg.inv(terms / norms[:, None]) / norms
        if not projection:
            return interpolation
        # The quadrature is exact to degree 2l, so it can project onto degrees up to l.
        return np.where(np.arange(len(terms))[:, None] <= level, terms.T * interpolation[0], 0)


_rule_of = lru_cache(maxsize=256)(Rule)


class SmolyakGrid:
    """The sparse grids of a prior."""

    def __init__(self, prior: Prior) -> None:
        if not prior.independent:
            raise InputError("a sparse grid needs independent inputs; use the 'sobol' design")
        self.variables = variables_of(prior)
        self.rules = list(map(_rule_of, self.variables.axes))

    def points(self, nodes: list[Node]) -> Array:
        """Nodes as points (n, d)."""
        numbers = self.numbers(nodes)
        return np.column_stack([rule.points[numbers[:, i]] for i, rule in enumerate(self.rules)])

    def numbers(self, nodes: list[Node]) -> Array:
        """The number (n, d) of each input's node. They double as the degrees of chaos terms."""
        numbers = np.zeros((len(nodes), len(self.rules)), dtype=np.int8)
        for row, node in enumerate(nodes):
            for axis, number in node:
                numbers[row, axis] = number
        return numbers

    def locate(self, points: Array) -> dict[Node, int]:
        """The row of each point that is a node."""
        t = self.variables.standardise(points)
        numbers = np.empty(t.shape, dtype=int)
        for axis, rule in enumerate(self.rules):
            gaps = np.abs(t[:, axis, None] - rule.variables)
            numbers[:, axis] = np.where(gaps.min(axis=1) < 1e-7, gaps.argmin(axis=1), -1)
        return {
            tuple((axis, number) for axis, number in enumerate(row) if number): index
            for index, row in enumerate(numbers.tolist())
            if min(row) >= 0
        }

    def surplus(self, subgrid: Subgrid, values: Array, projection: bool = False) -> Array:
        """A subgrid's part (k, m) of the coefficients, from values at its `tensor_nodes`."""
        before = 1
        for axis, level in Counter(subgrid).items():
            change = self.rules[axis].change(level, projection)
            values = (change @ values.reshape(before, len(change), -1)).reshape(values.shape)
            before *= len(change)
        return values


def tensor_nodes(subgrid: Subgrid) -> list[Node]:
    """Every node of a subgrid."""
    return _nodes(subgrid, lambda level: range(2 * level + 1))


def new_nodes(subgrid: Subgrid) -> list[Node]:
    """The nodes that no lower subgrid has."""
    return _nodes(subgrid, lambda level: range(2 * level - 1, 2 * level + 1))


def below(subgrid: Subgrid) -> Iterator[Subgrid]:
    """The subgrids that are one level lower in one input."""
    return (subgrid[:i] + subgrid[i + 1 :] for i in map(subgrid.index, dict.fromkeys(subgrid)))


def _nodes(subgrid: Subgrid, numbers: Callable[[int], range]) -> list[Node]:
    pairs = [[(axis, n) for n in numbers(level)] for axis, level in Counter(subgrid).items()]
    return [tuple(pair for pair in node if pair[1]) for node in product(*pairs)]


def require_grid(prior: Prior, design: Design) -> None:
    """Refuse a design whose points are not a sparse grid."""
    _complete_subgrids(SmolyakGrid(prior).locate(design.points(prior, np.random.default_rng(0))))


def expand_on_grid(
    prior: Prior,
    x: Array,
    y: Array,
    allowed: Callable[[Array], Array] | None = None,
    projection: bool = False,
) -> Chaos:
    """The chaos of the largest sparse grid among the runs. The other runs measure its error."""
    grid = SmolyakGrid(prior)
    rows = grid.locate(x)
    subgrids = _complete_subgrids(rows)
    nodes = [node for subgrid in subgrids for node in new_nodes(subgrid)]
    used = [rows[node] for node in nodes]
    coefficients = np.zeros_like(y)
    for subgrid in subgrids:
        tensor = [rows[node] for node in tensor_nodes(subgrid)]
        coefficients[tensor] += grid.surplus(subgrid, y[tensor] - y[used[0]], projection)
    coefficients[used[0]] += y[used[0]]
    indices, coefficients = grid.numbers(nodes), coefficients[used]
    kept: Array = np.any(coefficients, axis=1)
    if allowed:
        kept &= allowed(indices)
    kept[0] = True
    indices, coefficients = indices[kept], coefficients[kept]
    unseen = np.full_like(y, np.nan)
    spare = np.setdiff1d(np.arange(len(x)), used)
    unseen[spare] = Chaos.of(prior, indices, coefficients).predict(x[spare])
    return Chaos.of(prior, indices, coefficients, unseen)


def _complete_subgrids(rows: dict[Node, int]) -> list[Subgrid]:
    """The subgrids, lowest first, for which no run is missing."""
    touched = {tuple(a for a, number in node for _ in range((number + 1) // 2)) for node in rows}
    complete: dict[Subgrid, None] = {}
    for subgrid in sorted(touched, key=lambda subgrid: (len(subgrid), subgrid)):
        supported = all(lower in complete for lower in below(subgrid))
        if supported and all(node in rows for node in new_nodes(subgrid)):
            complete[subgrid] = None
    if len(complete) < 2:
        raise InputError("it needs the runs of a 'sparse-grid' design under the same prior")
    return list(complete)
