"""A study's models with their workers: values in, records out."""

from collections.abc import Callable, Mapping, Sequence

from calibrum.arrays import Values
from calibrum.campaign.dispatch import Dispatcher, Job
from calibrum.errors import CalibrumError, InputError
from calibrum.journal.ledger import Ledger
from calibrum.journal.record import Record
from calibrum.workers.mpi import under_launcher


class RunsNeeded(CalibrumError):
    """An offline campaign was asked for runs that the journal lacks."""

    def __init__(self, values: list[Values]) -> None:
        super().__init__(f"the study needs {len(values)} more runs; `calibrum export` lists them")
        self.values = values


class Campaign:
    """Answers from the journal whatever it has already run, and runs the rest.

    Models go by their numbers, the study's own being 0. Only one runs at a time.
    """

    def __init__(
        self, ledger: Ledger, dispatchers: Sequence[Dispatcher], notify: Callable[[str], None]
    ) -> None:
        self.ledger, self.dispatchers, self.notify = ledger, dispatchers, notify
        self._settings = settings = dispatchers[0].settings
        # Until a run succeeds, failures say more about the set-up than about their points.
        self._retry_failed = [settings.retry_failed or not one.proven for one in dispatchers]
        self._slots_chosen = bool(settings.workers or under_launcher())

    @property
    def new(self) -> int:
        """How many runs this call has made."""
        return sum(len(dispatcher.made) for dispatcher in self.dispatchers)

    @property
    def pending(self) -> int:
        """How many runs of the present batch are still to end."""
        return sum(dispatcher.pending for dispatcher in self.dispatchers)

    def owed(self, model: int, batch: Mapping[bytes, Values]) -> dict[bytes, Values]:
        """The runs of a batch, by key, that the journal cannot answer."""
        return {key: values for key, values in batch.items() if self._is_owed(model, key)}

    def complete(self, model: int, owed: Mapping[bytes, Values], stage: str, cost: float) -> None:
        """Make these runs, each at this cost to a stage."""
        if self._settings.offline:
            if model:
                raise InputError(
                    f"stage '{stage}' needs runs of a variant's model or of derivatives, which "
                    "cannot be exported; only those of [model] can"
                )
            for key in owed:
                self.ledger.write("wanted", key, stage=stage, cost=cost)
            raise RunsNeeded(list(owed.values()))
        self.ledger.write("batch", runs=len(owed), stage=stage, cost=cost)
        # Points that have never been tried go first: they may show that the solver works.
        order = sorted(owed, key=self.ledger.stored[model].ended.__contains__)
        self.dispatchers[model].complete(Job(key, owed[key]) for key in order)

    def retry(self, model: int, records: Sequence[Record]) -> None:
        """Under `retry_failed`, make again runs of earlier calls that a stage has found faulty."""
        dispatcher = self.dispatchers[model]
        if self._settings.retry_failed and not self._settings.offline:
            dispatcher.complete(
                Job(r.key, r.values) for r in records if r.key not in dispatcher.made
            )

    def advise_on_round(self, model: int, size: int) -> None:
        """Say once that an adaptive method leaves idle some slots that the user asked for."""
        slots = self.dispatchers[model].slots
        if self._slots_chosen and size < slots:
            self._slots_chosen = False
            self.notify(
                f"this round leaves {slots - size} of {slots} slots idle; raise the method's "
                "`batch` to fill them, or ask for fewer slots"
            )

    def _is_owed(self, model: int, key: bytes) -> bool:
        dispatcher = self.dispatchers[model]
        record = dispatcher.stored.ended.get(key)
        if (record and record.status == "ok") or key in dispatcher.made:
            return False
        if record is None or record.status == "interrupted":
            return True
        return self._retry_failed[model] or key in dispatcher.stored.outdated
