"""Choose a batch of runs, each where the ones before it leave the most to learn."""

import numpy as np

from calibrum import Array
from calibrum_plugins.numerics.kriging import Process

_WITNESSES = 300
"""How many candidates stand for all of them when a run's benefit is averaged."""


class Batch:
    """Up to `count` runs among candidates (n, k), and the variances (n,) that they would leave."""

    def __init__(self, process: Process, candidates: Array, count: int) -> None:
        self.chosen: list[int] = []
        self._candidates, self._noise = candidates, process.noise.min()
        self._joint = process.joint(candidates, candidates)
        self._floor = 1e-4 * np.maximum(self._joint.diagonal(), 1e-300)
        self._factors = np.empty((min(count, len(candidates)), len(candidates)))
        self._explained = np.zeros(len(candidates))
        self._some = slice(None, None, 1 + len(candidates) // _WITNESSES)
        self._witnessed = self._joint[self._some].copy()
        self._open = np.ones(len(candidates), dtype=bool)

    @property
    def variances(self) -> Array:
        return np.maximum(self._joint.diagonal() - self._explained, self._floor)

    @property
    def benefits(self) -> Array:
        """How much a run at each candidate would lower the variance of the others."""
        squares = np.einsum("ij,ij->j", self._witnessed, self._witnessed)
        return squares / (self.variances + self._noise)

    def take(self, merits: Array, least: float = -np.inf) -> bool:
        """Choose the best candidate that is left, unless its merit is at most `least`."""
        merits = np.where(self._open, merits, -np.inf)
        if not merits.max() > least:
            return False
        earlier = self._factors[: len(self.chosen)]
        self.chosen.append(index := int(merits.argmax()))
        self._open &= (self._candidates != self._candidates[index]).any(axis=1)
        column = self._joint[index] - earlier[:, index] @ earlier
        factor = column / np.sqrt(self.variances[index] + self._noise)
        self._factors[len(earlier)] = factor
        self._explained += factor**2
        self._witnessed -= np.outer(factor[self._some], factor)
        return True


def most_instructive(process: Process, candidates: Array, count: int) -> list[int]:
    """By turns the least known candidate, which finds edges, and the most useful to the rest."""
    batch = Batch(process, candidates, count)
    for turn in range(count):
        batch.take(batch.benefits if turn % 2 else batch.variances)
    return batch.chosen
