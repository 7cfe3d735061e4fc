"""What the reducers that keep a few linear combinations of the observations have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from calibrum import Array, Reducer, Reduction, Snapshots, Tree
from calibrum_plugins.reducers.moments import PriorMoments


@dataclass(frozen=True)
class Subspace(Reduction):
    """Keeps (y - mean) @ matrix, whose errors are independent and standard normal."""

    mean: Array
    matrix: Array
    """Shape (m, r)."""
    basis: Array
    """The outputs (r, m) that each reduced value stands for."""
    estimates: Tree

    def reduce(self, outputs: Array) -> Array:
        return (outputs - self.mean) @ self.matrix

    def expand(self, reduced: Array) -> Array:
        return self.mean + reduced @ self.basis

    def weights(self, at: Array) -> Array:
        return self.matrix

    def details(self) -> Tree:
        return self.estimates

    def state(self) -> Tree:
        return vars(self).copy()


class SubspaceReducer(Reducer):
    """Chooses a subspace from the moments of the outputs. Subclasses supply the criterion."""

    rank: PositiveInt | None = None
    """How many numbers to keep, at most. By default `tolerance` decides."""
    tolerance: PositiveFloat = 0.01
    """The mutual information, in nats, that the best subspace of the chosen rank may leave out."""
    runs: Annotated[int, Field(ge=2)] | None = None
    """How many prior runs to learn from. By default 3 more than the inputs if those show the model
    to be linear; otherwise twice the rank that meets `tolerance`, or a quarter more than `rank`
    if that is less."""

    @abstractmethod
    def directions(self, moments: PriorMoments, observed: Array | None, rank: int) -> Array:
        """At most `rank` rows (r, m) that span the subspace, for whitened observations."""

    def fit(self, snapshots: Snapshots) -> Subspace:
        moments = PriorMoments.of(snapshots)
        rank = self.rank or moments.rank_for(self.tolerance)
        directions = np.linalg.qr(self.directions(moments, snapshots.observed, rank).T)[0].T
        total, kept = moments.information(), moments.information(directions)
        estimates = {
            "linear": moments.linear,
            "information": total,
            "information_lost": max(total - kept, 0.0),
            "spectrum": moments.spreads.tolist(),
        }
        matrix = moments.noise.solve(directions, transposed=True).T
        return Subspace(moments.mean, matrix, moments.noise.times(directions), estimates)

    def runs_needed(self, dimension: int, so_far: Snapshots | None) -> int:
        if self.runs or so_far is None:
            return self.runs or dimension + 3
        moments = PriorMoments.of(so_far)
        if moments.linear or len(moments.spreads) < len(so_far.outputs) - 2:
            return 0  # Further runs would add no direction.
        count, useful = len(so_far.outputs), moments.rank_for(self.tolerance)
        if self.rank:
            return max(self.rank + 1, min(5 * self.rank // 4, 2 * useful))
        if 2 * useful <= count:
            return 0
        # Growing by half at least keeps the rounds few.
        return min(max(2 * useful, count * 3 // 2), 20 * (dimension + 1))

    def restore(self, state: Tree) -> Subspace:
        return Subspace(**state)
