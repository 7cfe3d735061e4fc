"""The models that a study can run, and the runs that one stage has had of one of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from calibrum.arrays import Array
from calibrum.evaluation.runs import Runs
from calibrum.journal.record import Record
from calibrum.models.model import Model
from calibrum.priors.prior import Prior


class Models:
    """A study's own model, those of its variants, and then those that give derivatives."""

    def __init__(self, models: Iterable[Model]) -> None:
        self.all = list(models)
        self.numbers = {id(model): number for number, model in enumerate(self.all)}
        self.derivatives: dict[int, int] = {}
        """The number of the model that gives each model's derivatives."""
        for number in range(len(self.all)):
            if derivatives := self.all[number].derivatives():
                self.derivatives[number] = len(self.all)
                self.all.append(derivatives)


@dataclass
class Usage:
    """What a stage has had of one model with one set of fixed values."""

    model: int
    prior: Prior
    cost: float
    journalled: dict[bytes, tuple[Array, Record]] = field(default_factory=dict)
    """The point and record of each run, by its key."""
    rejected: dict[Record, Record] = field(default_factory=dict)
    """For each finished run that the stage cannot use, a record that says that it failed."""
    called: list[Array] = field(default_factory=list)
    """The first input of the points of each call of a vectorised function, which has no journal."""
    failed_calls: int = 0
    failed_points: list[Array] = field(default_factory=list)
    """The points (k,) of the latest of those that failed."""

    @property
    def runs(self) -> Runs:
        points = [point for point, _ in self.journalled.values()]
        records = [record for _, record in self.journalled.values()]
        return Runs(np.reshape(points, (-1, self.prior.dimension)), records)

    @property
    def calls(self) -> int:
        return sum(map(len, self.called))

    @property
    def fixed(self) -> dict[str, float]:
        """The fixed values that the model receives."""
        fixed = {name: one for name, one in self.prior.marginals.items() if not one.size}
        return {name: one.value(np.empty((1, 0)))[0].tolist() for name, one in fixed.items()}

    def failed(self) -> Array:
        """The points (n, k) at which the model gave no outputs."""
        runs = self.runs
        return np.vstack([runs.points[~runs.ok], *self.failed_points])

    def holds(self, points: Array) -> Array:
        """At which points (n,) the model has run, bit for bit."""
        made = {point.tobytes() for point, _ in self.journalled.values()}
        called = np.isin(points[:, 0], np.concatenate([[], *self.called]))
        return called | np.array([point.tobytes() in made for point in points], dtype=bool)


def pooled(usages: Iterable[Usage]) -> list[Usage]:
    """What several stages have had, with each run once. If one stage rejected a run, it failed."""
    pools: dict[str, Usage] = {}
    for usage in usages:
        empty = Usage(usage.model, usage.prior, usage.cost)
        pool = pools.setdefault(repr((usage.model, usage.fixed)), empty)
        for key, run in usage.journalled.items():
            if key not in pool.journalled or run[1].status != "ok":
                pool.journalled[key] = run
        pool.called += usage.called
        pool.failed_calls += usage.failed_calls
        pool.failed_points += usage.failed_points
    return list(pools.values())
