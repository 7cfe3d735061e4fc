"""The contract of a reducer, which maps outputs to fewer numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from calibrum.arrays import Array, Tree
from calibrum.options import Plugin


@dataclass(frozen=True)
class Snapshots:
    """What a reducer learns from."""

    outputs: Array
    """Outputs of solver runs, (n, m)."""
    points: Array | None = None
    """The points (n, d) of those runs."""
    along: Array | None = None
    """The coordinates of the m values."""


class Reduction(ABC):
    """A fitted reducer."""

    @abstractmethod
    def reduce(self, outputs: Array) -> Array:
        """Outputs (n, m) as (n, r) numbers."""

    def expand(self, reduced: Array) -> Array:
        """Map (n, r) numbers back to outputs (n, m), for a reduction that can."""
        raise NotImplementedError(f"{type(self).__name__} cannot map back to outputs")

    def state(self) -> Tree:
        """The arrays from which `Reducer.restore` rebuilds this reduction."""
        raise NotImplementedError(f"{type(self).__name__} cannot be saved")


class Reducer(Plugin):
    """Learns a `Reduction`."""

    role: ClassVar[str] = "reducer"

    @abstractmethod
    def fit(self, snapshots: Snapshots) -> Reduction:
        """Return a new fitted reduction."""

    def restore(self, state: Tree) -> Reduction:
        """Rebuild a saved reduction."""
        raise NotImplementedError(f"{type(self).__name__} cannot be loaded")
