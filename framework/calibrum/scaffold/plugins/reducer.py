"""A reducer: it is fitted to runs, and then maps m outputs to fewer numbers."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from calibrum import Array, Reducer, Reduction, Snapshots


@dataclass(frozen=True)
class Blocks(Reduction):
    sizes: Array

    def reduce(self, outputs: Array) -> Array:
        return np.add.reduceat(outputs, self.sizes.cumsum() - self.sizes, axis=1) / self.sizes

    def expand(self, reduced: Array) -> Array:
        return np.repeat(reduced, self.sizes, axis=1)


class BlockMeans(Reducer):
    """Replaces blocks of consecutive values by their means."""

    blocks: PositiveInt
    """How many means to keep, at most."""

    def fit(self, snapshots: Snapshots) -> Reduction:
        count = snapshots.outputs.shape[1]
        return Blocks(np.bincount(np.arange(count) * min(self.blocks, count) // count))
