"""Find the few chaos terms that a set of runs supports.

The search starts from every term of low degree. Each round then ranks the neighbours of the terms
that proved large, and selects again with cheaper prices for the high ranks. Growing a basis from
its own neighbours follows Jakeman, Eldred and Sargsyan (2015).
"""

from collections.abc import Callable
from math import comb

import numpy as np

from calibrum import Array
from calibrum_plugins.numerics.chaos import Variables
from calibrum_plugins.numerics.index_sets import distinct, total_degree
from calibrum_plugins.numerics.polynomials import MAX_DEGREE
from calibrum_plugins.numerics.pursuit import pursue

MOST_VALUES = 20_000_000
"""The size, runs times candidates, up to which a round's matrix may grow."""

_SKETCH = 12
"""More outputs than this choose their terms through so many mixtures, which is faster."""
_MOST_PAIRS = 4_000_000
_LEAST_GAIN = 0.1
"""The search ends when a round lowers the estimated squared error by under about 10%."""
_PRICE = 2.5
_CHEAP_RANKS = 4
"""With `_PRICE`, this sets the price of a rank, which grows as its logarithm beyond it."""


def opening(dimension: int, runs: int) -> Array:
    """Candidates for the first round: a full low degree, and some higher powers of each input."""
    affordable = max(MOST_VALUES // runs, dimension + 1)
    degree = 1
    while degree < 12:
        allowed = 6 * runs if degree < 3 else min(runs, 1000)
        if comb(dimension + degree + 1, dimension) > min(allowed, affordable):
            break
        degree += 1
    powers = [k * np.eye(dimension, dtype=np.int8) for k in range(degree + 1, 5)]
    return np.vstack([total_degree(dimension, degree), *powers])[:affordable]


def search(
    variables: Variables,
    t: Array,
    y: Array,
    weights: Array,
    first: Array,
    allowed: Callable[[Array], Array],
    rounds: int,
) -> tuple[Array, Array, float]:
    """Indices (k, d), coefficients (k, m) and score of one basis for y (n, m) at variables t.

    `weights` (m,) scale the outputs against each other. `first` are the opening candidates, and
    `allowed` says which further indices may be tried.
    """
    mean = y.mean(axis=0)
    y = y - mean
    target = y * weights
    if y.shape[1] > _SKETCH:
        # Random mixtures keep the norm of every residual, which leading components would not.
        target = target @ np.random.default_rng(0).standard_normal((y.shape[1], _SKETCH))
    candidates, ranks, size = first, _ranks_by_simplicity(first), float(_CHEAP_RANKS)
    best, tried = np.inf, first
    for remaining in reversed(range(rounds)):
        terms = variables.basis(candidates).values(t).T
        selection = pursue(terms, target, _PRICE * np.log1p(ranks / size))
        gain = best - selection.score
        if gain > 0:
            best = selection.score
            indices, coefficients = candidates[selection.chosen], selection.solve(terms, y)
        if gain < _LEAST_GAIN or not remaining or len(indices) == 1:
            break
        energies = np.square(coefficients) @ weights**2
        room = int(min(max(3 * len(indices), 300), max(MOST_VALUES // len(y), 2 * len(indices))))
        likely = _neighbours(indices, energies)
        likely = likely[allowed(likely)]
        # Terms that have not had a chance join, however little they seem to promise.
        tried = distinct(np.vstack([tried, candidates, likely[:room]]))[0]
        untried = distinct(np.vstack([tried, likely]))[0][len(tried) :][: room // 2]
        candidates = distinct(
            np.vstack([first[:1], likely[:room], indices, untried, first[:room]])
        )[0]
        ranks, size = np.arange(len(candidates)), max(_CHEAP_RANKS, len(indices) / 6)
    coefficients[0] += mean
    return indices, coefficients, best


def _ranks_by_simplicity(indices: Array) -> Array:
    """For each index, how many are as simple: of lower degree, or as low and in no more inputs."""
    complexity = indices.sum(axis=1) + np.count_nonzero(indices, axis=1) / (indices.shape[1] + 1)
    return np.searchsorted(np.sort(complexity), complexity, side="right") - 1


def _neighbours(indices: Array, energies: Array) -> Array:
    """Indices a step or two above the given ones, the most promising first.

    A step along an input promises the energy of the term that it starts from, times that input's
    share of the variance. Steps of two reach the terms of an odd or even function.
    """
    dimension = indices.shape[1]
    energies = np.r_[energies[1:].sum(), energies[1:]]
    shares = energies[1:] @ (indices[1:] > 0) / energies[0] + 1e-6
    promise = energies[:, None, None] * shares[:, None] * np.c_[np.ones(dimension), shares / 4]
    steps = np.argsort(-promise, axis=None)[: _MOST_PAIRS // dimension]
    parent, axis, stride = np.unravel_index(steps, promise.shape)
    children = indices[parent]
    children[np.arange(len(steps)), axis] += stride + 1
    children, position = distinct(children)
    ranked = children[np.argsort(-np.bincount(position, promise.ravel()[steps]), kind="stable")]
    return ranked[ranked.max(axis=1) <= MAX_DEGREE]
