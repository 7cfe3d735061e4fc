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
    Block,
    Grid,
    Node,
    below,
    new_nodes,
    tensor_nodes,
)

_MOST_NODES = 200_000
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
        nodes = [node for block in _by_level(dimension, level) for node in new_nodes(block)]
        return np.vstack([prior.sample(self._checks, rng), Grid(prior).points(nodes)])

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points = self.points(prior, rng)
        if self.runs:
            nodes = _grow(Grid(prior), evaluate, min(self.runs - self._checks, _MOST_NODES))
            points = np.vstack([points[: self._checks], Grid(prior).points(nodes)])
        drawn = np.arange(len(points)) < self._checks
        return Layout(points, drawn, details={"checks": self._checks})

    @property
    def _checks(self) -> int:
        return min(30, (self.runs or 120) // 4) if self.checks is None else self.checks


def _by_level(dimension: int, highest: int) -> Iterator[Block]:
    levels = range(highest + 1)
    return chain.from_iterable(combinations_with_replacement(range(dimension), n) for n in levels)


def _grow(grid: Grid, evaluate: Evaluate, budget: int) -> list[Node]:
    """Add blocks in rounds, next to those with the largest surplus (Gerstner and Griebel 2003).

    The budget only says when to stop, so a larger one reuses every run.
    """
    dimension = len(grid.rules)
    values: dict[Node, Array] = {}
    surpluses: dict[Block, float] = {}
    batch, full = list(_by_level(dimension, 1)), False
    while batch:
        nodes = [node for block in batch for node in new_nodes(block)]
        values |= zip(nodes, evaluate(grid.points(nodes)), strict=True)
        if full or np.isnan(values[()]).any():
            break
        for block in batch:
            at_nodes = np.array([values[node] for node in tensor_nodes(block)])
            surpluses[block] = float(np.linalg.norm(grid.surplus(block, at_nodes)))
        batch, added = [], 0
        for wanted in _wish_list(surpluses, dimension):
            missing = [block for block in _missing(wanted, surpluses) if block not in batch]
            added += sum(2 ** len(set(block)) for block in missing)
            full = len(values) + added > budget
            batch += [] if full else missing
            if full or added >= max(8, len(values) // 6):
                break
    return list(values)


def _wish_list(surpluses: dict[Block, float], dimension: int) -> Iterator[Block]:
    """Blocks by their promise per run. Now and then comes the lowest one left, whatever it
    promises, since a model can vanish at the first few nodes by chance."""
    above = {tuple(sorted((*block, axis))) for block in surpluses for axis in range(dimension)}
    promise = {}
    for block in sorted(above - surpluses.keys()):
        parents = [surpluses[parent] for parent in below(block) if parent in surpluses]
        # Next to a failed run a surplus is NaN, and the grid does not grow there.
        if not np.isnan(sum(parents)) and max(map(block.count, block)) <= MAX_LEVEL:
            guess = np.sqrt(max(parents) * max(min(parents), 1e-3 * max(parents)))
            promise[block] = guess / sum(2 ** len(set(b)) for b in _missing(block, surpluses))
    guided = iter(sorted(promise, key=lambda block: (-promise[block], len(block))))
    blind = iter(sorted(promise, key=len))
    for turn in count(len(surpluses)):
        if (chosen := next(guided if turn % (_GUIDED_PER_BLIND + 1) else blind, None)) is None:
            return
        yield chosen


def _missing(block: Block, known: dict[Block, float]) -> list[Block]:
    """A block and those below it that have not been run, lowest first."""
    if block in known:
        return []
    lower = chain.from_iterable(_missing(parent, known) for parent in below(block))
    return [*dict.fromkeys(lower), block]
