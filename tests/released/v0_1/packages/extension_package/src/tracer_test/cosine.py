"""The reducer."""

from dataclasses import dataclass

from pydantic import PositiveInt
from scipy.fft import dct, idct

from calibrum import Array, Reducer, Reduction, Snapshots


@dataclass(frozen=True)
class SlowWaves(Reduction):
    rank: int
    length: int

    def reduce(self, outputs: Array) -> Array:
        return dct(outputs, norm="ortho")[:, : self.rank]

    def expand(self, reduced: Array) -> Array:
        return idct(reduced, n=self.length, norm="ortho")


class Cosine(Reducer):
    """Keeps the slowest cosine waves of an evenly sampled, smooth series."""

    rank: PositiveInt
    """How many waves to keep."""

    def fit(self, snapshots: Snapshots) -> Reduction:
        return SlowWaves(self.rank, snapshots.outputs.shape[1])
