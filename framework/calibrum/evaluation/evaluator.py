"""Points in, runs out: the bridge between algorithms and the campaign."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Series
from calibrum.campaign.campaign import Campaign
from calibrum.errors import InputError, suggest
from calibrum.journal.record import Record
from calibrum.priors.prior import Prior
from calibrum.results.summary import describe_failures
from calibrum.stages.findings import Findings


@dataclass(frozen=True)
class Runs:
    """Solver runs at points (n, d). Their outputs stay in the journal until asked for."""

    points: Array
    records: Sequence[Record]

    @property
    def ok(self) -> Array:
        """Which runs (n,) gave outputs."""
        return np.array([record.status == "ok" for record in self.records], dtype=bool)

    def output_names(self) -> list[str]:
        """The model's outputs, as the first successful run gave them."""
        return next((list(r.outputs()) for r in self.records if r.status == "ok"), [])

    def stack(self, name: str) -> Series:
        """One output of the successful runs, with values (runs, ...)."""
        good = [record for record in self.records if record.status == "ok"]
        outputs = good[0].outputs()
        if name not in outputs:
            raise InputError(f"the model has no output '{name}'; {suggest(name, outputs)}")
        first = outputs[name]
        values = np.empty((len(good), *first.values.shape))
        for row, record in enumerate(good):
            series = record.outputs().get(name)
            if series is None or not same_layout(series, first):
                raise InputError(
                    f"output '{name}' differs in length or coordinates from run to run; resample "
                    "it with `at = { start = ..., stop = ..., count = ... }`"
                )
            values[row] = series.values
        return Series(values, first.along)


def same_layout(series: Series, other: Series) -> bool:
    """Whether two outputs have one shape and the same coordinates, so that they can be stacked."""
    if series.values.shape != other.values.shape:
        return False
    if series.along is None or other.along is None:
        return series.along is other.along
    return np.array_equal(series.along, other.along)


class Simulator:
    """Runs the model at points of `prior`, the prior of the parameters that the model receives."""

    def __init__(self, prior: Prior, campaign: Campaign) -> None:
        self.prior = prior
        self.campaign = campaign
        self._used: dict[int, tuple[Record, Array]] = {}
        self._rejected: dict[int, str] = {}

    def run(self, points: Array) -> Runs:
        """Run the solver at points (n, d), or recall the runs that the journal holds."""
        columns = {
            name: batch.tolist() if batch.ndim == 1 else batch
            for name, batch in self.prior.values(points).items()
        }
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return self._use(points, self.campaign.run(rows))

    def known(self) -> Runs:
        """The warm-start runs that stand for a point in this study's parameters."""
        shapes = {n: v.shape[1:] for n, v in self.prior.values(self.prior.quantiles([0.5])).items()}
        records = [
            record
            for record in self.campaign.warm_start()
            if {name: np.shape(value) for name, value in record.values.items()} == shapes
        ]
        if not records:
            return Runs(np.empty((0, self.prior.dimension)), [])
        points = self.prior.points({name: [r.values[name] for r in records] for name in shapes})
        usable = np.flatnonzero(np.isfinite(self.prior.to_scaled(points)).all(axis=1))
        return self._use(points[usable], [records[index] for index in usable])

    def reject(self, record: Record, reason: str) -> None:
        """Count a finished run as failed, because this study cannot use its outputs."""
        self._rejected[id(record)] = reason

    def runs(self) -> Runs:
        """Every distinct run that `run` or `known` has returned."""
        points = np.reshape([point for _, point in self._used.values()], (-1, self.prior.dimension))
        return Runs(points, [record for record, _ in self._used.values()])

    def findings(self) -> Findings:
        """How many runs were used, and how many failed, why and where."""
        runs = self.runs()
        reasons = [
            self._rejected.get(id(record)) if record.status == "ok" else record.reason or "failed"
            for record in runs.records
        ]
        failed = np.flatnonzero([reason is not None for reason in reasons])
        counts = {"total": len(reasons), "new": self.campaign.new, "failed": len(failed)}
        if not len(failed):
            return Findings({"runs": counts})
        values = self.prior.values(runs.points[failed])
        failures = describe_failures(Counter(filter(None, reasons)), values)
        return Findings({"runs": counts, "failures": failures}, {"failed_points": values})

    def _use(self, points: Array, records: Sequence[Record]) -> Runs:
        for record, point in zip(records, points.copy(), strict=True):
            self._used.setdefault(id(record), (record, point))
        return Runs(points, records)
