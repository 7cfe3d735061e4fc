"""Maximise many functions of the same few hyperparameters at once, on a fixed lattice.

A lattice lets the costly part of a likelihood be worked out once for each node. Every search
starts from the same nodes, so its answer cannot depend on what was asked before.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from calibrum import Array, Marginal

Objective: TypeAlias = Callable[[Array, Array], Array]
"""Some functions' numbers (n,), and nodes (n, c, k) or (1, c, k) to try, to their values (n, c)."""

# A lattice cannot span an unbounded prior, so it leaves out this much of each tail.
_TAIL = 1e-5
# Each length may cost a decomposition, so scales get few nodes. A centre costs none.
_WIDEST_LOG_STEP = 0.06
_MOST_LOG_STEPS = 256
_EQUAL_STEPS = 2**14
# The first scan then has 9 nodes an axis for up to two axes, 5 for three, and 3 for more.
_MOST_STARTS = 130


@dataclass(frozen=True)
class LatticeAxis:
    """The values that a hyperparameter may take, and its log prior density at each."""

    nodes: Array
    log_prior: Array

    @classmethod
    def of(cls, prior: Marginal, scale: bool) -> "LatticeAxis":
        """Span the prior up to its bounds: in equal ratios for a scale, else in equal steps."""
        ends, near_ends = prior.quantile(np.array([[0.0, 1.0], [_TAIL, 1 - _TAIL]]))
        low, high = np.where(np.isfinite(ends) & ((ends > 0) | (not scale)), ends, near_ends)
        if scale:
            doublings = np.ceil(np.log2(np.log(high / low) / _WIDEST_LOG_STEP))
            nodes = np.geomspace(low, high, int(np.clip(2**doublings, 16, _MOST_LOG_STEPS)) + 1)
        else:
            nodes = np.linspace(low, high, _EQUAL_STEPS + 1)
        # A hair inside the bounds, where rounding cannot make the density zero.
        inside = nodes + 1e-9 * (nodes[len(nodes) // 2] - nodes)
        return cls(inside, prior.log_density(inside))

    def at(self, index: float) -> float:
        """The value at an index that need not be whole."""
        return float(np.interp(index, np.arange(len(self.nodes)), self.nodes))


def maximise(objective: Objective, count: int, axes: Sequence[LatticeAxis]) -> tuple[Array, Array]:
    """The best nodes (count, k) of `objective` plus the log prior, and that sum (count,) there.

    A coarse scan of the whole lattice is followed by a pattern search with ever shorter steps.
    """

    def posterior(rows: Array, nodes: Array) -> Array:
        prior = sum(axis.log_prior[nodes[..., i]] for i, axis in enumerate(axes))
        return objective(rows, nodes) + prior

    last = np.array([len(axis.nodes) - 1 for axis in axes])
    parts = next((p for p in (8, 4) if (p + 1) ** len(axes) <= _MOST_STARTS), 2)
    steps = last // parts
    starts = steps * np.array(list(itertools.product(range(parts + 1), repeat=len(axes))))
    moves = np.array([m for m in itertools.product((-1, 0, 1), repeat=len(axes)) if any(m)])
    values = posterior(np.arange(count), starts[None])
    best, top = starts[values.argmax(axis=1)], values.max(axis=1)
    # Each function halves its own steps when no neighbour is better, and stops below a step of 1.
    shifts = np.ones(count, dtype=int)
    while (rows := np.flatnonzero(steps.max() >> shifts)).size:
        reach = np.maximum(steps >> shifts[rows, None], 1)
        trials = np.clip(best[rows, None] + reach[:, None] * moves, 0, last)
        values = posterior(rows, trials)
        choice = np.arange(len(rows)), values.argmax(axis=1)
        better = values[choice] > top[rows]
        best[rows[better]], top[rows[better]] = trials[choice][better], values[choice][better]
        shifts[rows[~better]] += 1
    return best, top
