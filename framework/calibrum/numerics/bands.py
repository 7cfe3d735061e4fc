"""Pointwise statistics of predictions at posterior draws, in bounded memory."""

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.numerics.batching import batches

_MOST_VALUES = 20_000_000
_FEWEST_DRAWS = 64


def thin(draws: Array, width: int, most: int, rng: np.random.Generator) -> Array:
    """Up to `most` of the draws, in random order; fewer if each leads to many (`width`) numbers."""
    count = min(most, max(_FEWEST_DRAWS, _MOST_VALUES // max(width, 1)))
    return draws[rng.permutation(len(draws))[:count]]


def band(values: Array) -> Tree:
    """`mean`, `sd`, `q05`, `q50` and `q95` over the first axis of values (n, ...)."""
    flat = values.reshape(len(values), -1)
    rows = np.empty((5, flat.shape[1]))
    for columns in batches(flat.shape[1], len(flat)):
        # One vectorised sort is several times quicker than the partitions of np.quantile.
        ordered = np.sort(np.ascontiguousarray(flat[:, columns].T), axis=1)
        ranks = np.clip(np.array([0.05, 0.5, 0.95]) * len(flat) - 0.5, 0, len(flat) - 1)
        below = ordered[:, np.floor(ranks).astype(int)]
        above = ordered[:, np.ceil(ranks).astype(int)]
        rows[:2, columns] = ordered.mean(axis=1), ordered.std(axis=1)
        rows[2:, columns] = (below + (ranks % 1) * (above - below)).T
    keys = ("mean", "sd", "q05", "q50", "q95")
    return dict(zip(keys, rows.reshape(5, *values.shape[1:]), strict=True))
