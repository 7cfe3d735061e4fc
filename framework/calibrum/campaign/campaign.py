"""What a study sees of the campaign: values in, records out."""

import hashlib
from collections.abc import Callable, Sequence

from calibrum.arrays import Values
from calibrum.campaign.dispatch import Dispatcher, Job
from calibrum.campaign.ledger import Ledger, Trail
from calibrum.campaign.packing import pack_values
from calibrum.campaign.record import Record


class Diverged(BaseException):
    """Replay has left its recorded path. It is no `Exception`, so that no algorithm catches it."""


class Campaign:
    """Answers from the journal whatever it has already run, and runs the rest."""

    def __init__(
        self,
        ledger: Ledger,
        trail: Trail,
        dispatcher: Dispatcher,
        *,
        ordered: bool,
        retry_failed: bool,
        on_batch: Callable[[int], None],
    ) -> None:
        self._ledger, self._trail, self._dispatcher = ledger, trail, dispatcher
        self._ordered, self._retry_failed, self._on_batch = ordered, retry_failed, on_batch
        self._used: dict[bytes, Record] = {}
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

    def run(self, values: Sequence[Values]) -> list[Record]:
        """One record for each set of values, in order. Equal values are run once."""
        keys = [pack_values(row, self._ordered) for row in values]
        self._follow(keys)
        runs = self._ledger.runs
        owed = {key: row for key, row in zip(keys, values, strict=True) if self._is_owed(key)}
        if owed:
            self._on_batch(len(owed))
            # Points that have never been tried go first: they may show that the solver works.
            self._dispatcher.complete(Job(k, owed[k]) for k in sorted(owed, key=runs.__contains__))
        records = [runs.get(key) or self._ledger.interrupted[key] for key in keys]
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
