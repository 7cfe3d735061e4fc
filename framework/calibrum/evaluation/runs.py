"""Solver runs as an algorithm sees them: points, how each run ended, and outputs by name."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Outputs, Series, same_layout
from calibrum.errors import InputError, suggest
from calibrum.journal.record import Record


@dataclass(frozen=True)
class Runs:
    """Solver runs at points (n, k). Their outputs stay in the journal until asked for."""

    points: Array
    records: Sequence[Record]
    """One for each point, with the `reason` of a run that is not ok."""

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, chosen: Array | slice) -> "Runs":
        """Some of the runs, by a mask, indices or a slice."""
        rows = np.arange(len(self))[chosen]
        return Runs(self.points[rows], [self.records[row] for row in rows])

    @property
    def status(self) -> Array:
        """How each run (n,) ended: "ok", "failed", "timed out" or "interrupted"."""
        return np.array([record.status for record in self.records], dtype=str)

    @property
    def ok(self) -> Array:
        """Which runs (n,) gave outputs."""
        return self.status == "ok"

    def output_names(self) -> list[str]:
        """The model's outputs, as the first successful run gave them."""
        return next((list(r.outputs()) for r in self.records if r.status == "ok"), [])

    def outputs(self, names: Collection[str] | None = None) -> Outputs:
        """These outputs, or all, with values (n, ...) in their own units. A failed row is NaN.

        An output whose length or coordinates change from run to run is left out.
        """
        first: Outputs = {}
        stacked: Outputs = {}
        for count, row in enumerate(np.flatnonzero(self.ok)):
            run = self.records[row].outputs()
            if not count:
                first = {name: run[name] for name in run if names is None or name in names}
                for name, one in first.items():
                    stacked[name] = Series(
                        np.full((len(self), *one.values.shape), np.nan), one.along
                    )
            for name in list(stacked):
                if name in run and same_layout(run[name], first[name]):
                    stacked[name].values[row] = run[name].values
                else:
                    del stacked[name]
        return stacked

    def output(self, name: str) -> Series:
        """One of `outputs`, or an `InputError` that says why it cannot be had."""
        if found := self.outputs([name]):
            return found[name]
        raise missing_output(name, self.output_names())

    def cut_short(self) -> dict[Record, str]:
        """The runs that give only the start of what more than half of them give, and why."""
        good = [record for record in self.records if record.status == "ok"]
        lengths = Counter(record.length for record in good)
        if len(lengths) < 2 or 2 * lengths[usual := lengths.most_common(1)[0][0]] <= len(good):
            return {}
        whole = next(record for record in good if record.length == usual).outputs()
        reasons = {r: _shortfall(r.outputs(), whole) for r in good if r.length < usual}
        return {record: reason for record, reason in reasons.items() if reason}


def missing_output(name: str, names: Collection[str]) -> InputError:
    """The error for an output that cannot be stacked, given those that the model has."""
    if name not in names:
        return InputError(f"the model has no output '{name}'; {suggest(name, names)}")
    return InputError(
        f"output '{name}' differs in length or coordinates from run to run; resample it with "
        "`at = { start = ..., stop = ..., count = ... }`"
    )


def _shortfall(outputs: Outputs, whole: Outputs) -> str:
    for name in filter(outputs.__contains__, whole):
        part, full = outputs[name], whole[name]
        # Other coordinates mean other time steps, which `at` is for.
        same_start = (
            part.along is None
            or full.along is None
            or np.array_equal(part.along, full.along[: len(part.along)])
        )
        if same_start and part.values.size < full.values.size:
            return (
                f"output '{name}' is cut short: it has {part.values.size} values, and most runs "
                f"give {full.values.size}"
            )
    return ""
