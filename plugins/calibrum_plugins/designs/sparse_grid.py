"""Smolyak sparse grids: the same level in every input, or grown where the outputs need it."""

from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, count
from math import comb
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior, Tree
from calibrum_plugins.designs.samples import MOST_RUNS
from calibrum_plugins.numerics.smolyak import (
    MAX_LEVEL,
    Node,
    SmolyakGrid,
    Subgrid,
    below,
    new_nodes,
    tensor_nodes,
)

_MOST_NODES = 200_000
_CHECKS = 30
_GUIDED_PER_BLIND = 7


class SparseGrid(Design):
    """A nested grid for smooth models. Give `level`, or `runs` for a dimension-adaptive one."""

    representative: ClassVar[bool] = False

    level: int | None = Field(default=None, ge=1, le=MAX_LEVEL)
    """Each input alone gets 2 * level + 1 nodes."""
    runs: int | None = Field(default=None, ge=3, le=MOST_RUNS)
    """The most runs, checks included. They go to the inputs and interactions that matter."""
    checks: int | None = Field(default=None, ge=0, le=MOST_RUNS)
    """Random runs that measure the error. By default 30, or a quarter of `runs` if that is less."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.level is None) == (self.runs is None):
            raise InputError("a sparse grid takes either `level` or `runs`")
        return self

    def implied_surrogate(self) -> Tree:
        return {"kind": "sparse-grid"}

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        level, dimension = self.level or 1, prior.dimension
        size = sum(2**k * comb(dimension, k) * comb(level, k) for k in range(level + 1))
        if size > _MOST_NODES:
            raise InputError(
                f"level {level} in {dimension} inputs has {size:,} nodes, more than the limit of "
                f"{_MOST_NODES:,}; lower `level`, or give `runs` instead"
            )
        if self.runs and self.runs < size + self._checks:
            raise InputError(
                f"the smallest grid in {dimension} inputs has {size} nodes, and there are "
                f"{self._checks} checks; found runs = {self.runs}"
            )
        nodes = [node for subgrid in _by_level(dimension, level) for node in new_nodes(subgrid)]
        return np.vstack([prior.sample(self._checks, rng), SmolyakGrid(prior).points(nodes)])

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points = self.points(prior, rng)
        if self.runs:
            grid = SmolyakGrid(prior)
            nodes = _grow(grid, evaluate, min(self.runs - self._checks, _MOST_NODES))
            points = np.vstack([points[: self._checks], grid.points(nodes)])
        drawn = np.arange(len(points)) < self._checks
        return Layout(points, drawn, details={"checks": self._checks})

    @property
    def _checks(self) -> int:
        if self.checks is not None:
            return self.checks
        return min(_CHECKS, self.runs // 4) if self.runs else _CHECKS


def _by_level(dimension: int, highest: int) -> Iterator[Subgrid]:
    levels = range(highest + 1)
    return chain.from_iterable(combinations_with_replacement(range(dimension), n) for n in levels)


def _grow(grid: SmolyakGrid, evaluate: Evaluate, budget: int) -> list[Node]:
    """Add subgrids in rounds, beside those of largest surplus (Gerstner and Griebel 2003).

    The budget only says when to stop, so a larger one reuses every run.
    """
    dimension = len(grid.rules)
    values: dict[Node, Array] = {}
    surpluses: dict[Subgrid, float] = {}
    batch, full = list(_by_level(dimension, 1)), False
    while batch:
        nodes = [node for subgrid in batch for node in new_nodes(subgrid)]
        values |= zip(nodes, evaluate(grid.points(nodes)), strict=True)
        if full or np.isnan(values[()]).any():
            break
        for subgrid in batch:
            at_nodes = np.array([values[node] for node in tensor_nodes(subgrid)])
            surpluses[subgrid] = float(np.linalg.norm(grid.surplus(subgrid, at_nodes)))
        batch, added = [], 0
        for wanted in _candidates(surpluses, dimension):
            missing = [subgrid for subgrid in _missing(wanted, surpluses) if subgrid not in batch]
            added += sum(2 ** len(set(subgrid)) for subgrid in missing)
            full = len(values) + added > budget
            if full:
                break
            batch += missing
            if added >= max(8, len(values) // 6):
                break
    return list(values)


def _candidates(surpluses: dict[Subgrid, float], dimension: int) -> Iterator[Subgrid]:
    """Subgrids by their promise per run. Now and then comes the lowest one left, whatever it
    promises, since a model can vanish at the first few nodes by chance."""
    above = {tuple(sorted((*subgrid, axis))) for subgrid in surpluses for axis in range(dimension)}
    promise = {}
    for subgrid in sorted(above - surpluses.keys()):
        parents = [surpluses[parent] for parent in below(subgrid) if parent in surpluses]
        # Next to a failed run a surplus is NaN, and the grid does not grow there.
        if not np.isnan(sum(parents)) and max(map(subgrid.count, subgrid)) <= MAX_LEVEL:
            guess = np.sqrt(max(parents) * max(min(parents), 1e-3 * max(parents)))
            promise[subgrid] = guess / sum(2 ** len(set(b)) for b in _missing(subgrid, surpluses))
    guided = iter(sorted(promise, key=lambda subgrid: (-promise[subgrid], len(subgrid))))
    blind = iter(sorted(promise, key=len))
    for turn in count(len(surpluses)):
        if (chosen := next(guided if turn % (_GUIDED_PER_BLIND + 1) else blind, None)) is None:
            return
        yield chosen


def _missing(subgrid: Subgrid, known: dict[Subgrid, float]) -> list[Subgrid]:
    """A subgrid and those below it that have not been run, lowest first."""
    if subgrid in known:
        return []
    lower = chain.from_iterable(_missing(parent, known) for parent in below(subgrid))
    return [*dict.fromkeys(lower), subgrid]
