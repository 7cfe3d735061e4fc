"""What a study sees of the campaign: values in, records out."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from calibrum.arrays import Outputs, Values
from calibrum.campaign.dispatch import Dispatcher, Job
from calibrum.errors import CalibrumError
from calibrum.journal.ledger import Ledger
from calibrum.journal.packing import pack_values
from calibrum.journal.record import Record


class Diverged(BaseException):
    """Replay has left its recorded path. It is no `Exception`, so that no algorithm catches it."""


class RunsNeeded(CalibrumError):
    """An offline campaign was asked for runs that the journal lacks."""

    def __init__(self, values: list[Values]) -> None:
        super().__init__(f"the study needs {len(values)} more runs; `calibrum export` lists them")
        self.values = values


class Campaign:
    """Answers from the journal whatever it has already run, and runs the rest."""

    def __init__(
        self, ledger: Ledger, dispatcher: Dispatcher, on_round: Callable[[int], None]
    ) -> None:
        """`on_round` hears the size of each round of an adaptive method, after its first."""
        if not ledger.trail:
            ledger.write("path")
        assert ledger.trail
        self._ledger, self._trail, self._dispatcher = ledger, ledger.trail, dispatcher
        self._on_round = on_round
        # Until a run succeeds, failures say more about the set-up than about their points.
        self._retry_failed = dispatcher.settings.retry_failed or not dispatcher.proven
        self._used: dict[bytes, Record] = {}
        self._short: dict[Record, Record] = {}
        self._step: int | None = None

    @property
    def slots(self) -> int:
        """How many runs can be in flight. No result may depend on it."""
        return self._dispatcher.slots

    @property
    def spent(self) -> int:
        """How many runs of the warm start were made by earlier paths of this same study."""
        return self._trail.spent

    @property
    def used(self) -> list[Record]:
        """The distinct records that `run` has returned, in the order first asked for."""
        return list(self._used.values())

    @property
    def new(self) -> int:
        """How many runs this call has made."""
        return len(self._dispatcher.made)

    @property
    def pending(self) -> int:
        """How many runs of the present batch are still to end."""
        return self._dispatcher.pending

    def run(self, values: Sequence[Values], *, alike: bool = False) -> list[Record]:
        """One record for each set of values, in order. Equal values are run once.

        With `alike`, a run whose output stops short of what most of these runs give has failed.
        """
        ordered = self._dispatcher.model.ordered
        keys = [pack_values(row, ordered) for row in values]
        self._follow(keys)
        runs = self._ledger.runs
        owed = {key: row for key, row in zip(keys, values, strict=True) if self._is_owed(key)}
        if owed and self._dispatcher.settings.offline:
            for key in owed:
                self._ledger.write("wanted", key)
            raise RunsNeeded(list(owed.values()))
        if owed:
            self._ledger.write("batch", runs=len(owed))
            if self._step and self._step > 1:
                self._on_round(len(keys))
            # Points that have never been tried go first: they may show that the solver works.
            self._dispatcher.complete(Job(k, owed[k]) for k in sorted(owed, key=runs.__contains__))
        records = [runs.get(key) or self._ledger.interrupted[key] for key in keys]
        if alike:
            records = self._fail_short(records)
        self._used.update(zip(keys, records, strict=True))
        return records

    def warm_start(self) -> list[Record]:
        """The runs that had ended when this version of the study first started.

        From here on, each batch is checked against the one that an earlier call asked for.
        """
        self._step = self._step or 0
        runs = self._ledger.runs
        known = [runs[key] for key in sorted(list(runs)[: self._trail.known])]
        return [record for record in known if record.status != "interrupted"]

    def _fail_short(self, records: list[Record]) -> list[Record]:
        """The journal keeps these runs as ok, since a calibration may need only their start."""
        short = _cut_short(records)
        if self._dispatcher.settings.retry_failed and not self._dispatcher.settings.offline:
            again = [record for record in short if record.key not in self._dispatcher.made]
            self._dispatcher.complete(Job(record.key, record.values) for record in again)
            records = [self._ledger.runs.get(record.key, record) for record in records]
            short = _cut_short(records)
        for record, reason in short.items():
            failed = replace(record, status="failed", reason=reason, length=0)
            self._short.setdefault(record, failed)
        return [self._short.get(record, record) for record in records]

    def _is_owed(self, key: bytes) -> bool:
        record = self._ledger.runs.get(key)
        if (record and record.status == "ok") or key in self._dispatcher.made:
            return False
        if record is None or record.status == "interrupted":
            return True
        return self._retry_failed or key in self._ledger.outdated

    def _follow(self, keys: list[bytes]) -> None:
        if self._step is None or not keys:
            return
        digest = hashlib.sha256(b"".join(keys)).hexdigest()[:16]
        if self._step == len(self._trail.steps):
            self._ledger.write("step", digest=digest)
        elif self._trail.steps[self._step] != digest:
            raise Diverged
        self._step += 1


def _cut_short(records: Sequence[Record]) -> dict[Record, str]:
    """The runs that give only the start of what more than half of them give, with the reason."""
    good = [record for record in records if record.status == "ok"]
    lengths = Counter(record.length for record in good)
    if len(lengths) < 2 or 2 * lengths[usual := lengths.most_common(1)[0][0]] <= len(good):
        return {}
    whole = next(record for record in good if record.length == usual).outputs()
    reasons = {r: _shortfall(r.outputs(), whole) for r in good if r.length < usual}
    return {record: reason for record, reason in reasons.items() if reason}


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
