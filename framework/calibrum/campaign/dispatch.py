"""Hand runs to workers as they come free, and record each as it ends."""

import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from calibrum.arrays import Values
from calibrum.errors import CalibrumError
from calibrum.journal.identity import Identity
from calibrum.journal.ledger import RUNS, Ledger
from calibrum.journal.packing import unpack_values
from calibrum.journal.record import Outcome, Record, Task
from calibrum.journal.stored_runs import Unread
from calibrum.models.model import LOG
from calibrum.workers.pools import InlinePool, Pool, Report
from calibrum.workers.settings import Settings
from calibrum.workers.shell import log_tail
from calibrum.workers.stopping import WALLTIME, Alarm

_INTERRUPTIONS = 3
"""A run that is interrupted this often in one call, as by a lack of memory, waits for the next."""
_BUNDLE_SECONDS = 0.02
"""Quick runs travel in bundles this long: far above a message's cost, and little to lose."""
_BUNDLE_BYTES, _BUNDLE_RUNS, _VECTOR = 16_000_000, 2000, 1024
"""The most outputs and runs in a bundle, and points in a call of a vectorised model."""
_QUICK_RUNS = 20
"""Runs travel alone unless over this many fit in a bundle, so that a kill loses no slow one."""
_SYNC_SECONDS = 1.0
"""The most solver time that a power cut may take."""
_FEWEST_FAILURES = 3
"""Fewer runs than this may all fail by chance, with nothing wrong in the set-up."""
_SUSPECT = 5.0
"""A scheduler signals a job's processes in no set order, so a failure this many seconds before
a signal may have been its doing."""


@dataclass(slots=True)
class Job:
    """A run that is owed."""

    key: bytes
    values: Values
    unread: Unread | None = None
    folder: str = ""
    serial: int = 0
    failures: int = 0
    interruptions: int = 0
    alone: bool = False


class Dispatcher:
    """The coordinator's loop, for the model with this `number` in the ledger."""

    def __init__(
        self,
        number: int,
        identity: Identity,
        settings: Settings,
        ledger: Ledger,
        pool: Pool,
        alarm: Alarm,
        on_run: Callable[[Record], None],
    ) -> None:
        self.number, self._identity, self.settings = number, identity, settings
        self.model = model = identity.model
        self.stored = ledger.stored[number]
        self._ledger, self._pool, self._alarm, self._on_run = ledger, pool, alarm, on_run
        self._root = f"{ledger.folder}/{RUNS}/"
        self._waiting: deque[Job] = deque()
        self._busy: dict[int, list[Job]] = {}
        self._free = list(reversed(range(pool.slots)))
        self._serial, self._bundle = 0, 1
        self._unsynced = self._watched = self._unchanged = 0.0
        self._fault: Exception | None = None
        self._failures: deque[tuple[float, Job, Outcome]] = deque(maxlen=4 * pool.slots)
        self._first_failures: list[Record] = []
        self._vectorized, self._bundled = model.vectorized, not (model.external or model.uses_comm)
        self._width = next(
            (record.length for record in self.stored.ended.values() if record.length), 0
        )
        self.slots = pool.slots
        self.pending = 0
        self.made: set[bytes] = set()
        self.advanced = False
        """Whether this call has added a run to the journal, or read one again."""

    @property
    def proven(self) -> bool:
        """Whether the solver has ever succeeded."""
        return self._width > 0

    def complete(self, jobs: Iterable[Job]) -> None:
        """Return when the ledger has them all."""
        self._waiting.extend(jobs)
        self.pending = len(self._waiting)
        while self._busy or (self._waiting and not self._fault):
            # An exception at a random point of this loop could lose a finished run.
            self._alarm.urgent = False
            self._hand_out()
            self._alarm.urgent = isinstance(self._pool, InlinePool)
            report = self._pool.collect(0.1) if self._busy else None
            self._alarm.urgent = False
            self._watch()
            # A signal may have reached the solver too, and cut its output short.
            if report and self._alarm.cause in ("", WALLTIME):
                self._settle(report)
            self._alarm.check()
        self._alarm.urgent = True
        self._alarm.check()
        if self._fault:
            raise self._fault
        if not self.proven and _FEWEST_FAILURES <= len(self._first_failures) == self._serial:
            raise self._first_runs_failed()

    def read_again(self) -> None:
        """Read the kept folders that were read with other output tables."""
        kept = {k: u for k, u in self.stored.unread.items() if Path(self._root, u.folder).is_dir()}
        self.complete(Job(key, unpack_values(key), unread) for key, unread in kept.items())
        # A slip in an output table must not cost the runs again.
        if len(kept) >= _FEWEST_FAILURES and not self.proven:
            raise _all_failed(
                f"read again, the {len(kept)} kept runs", self.stored[next(iter(kept))]
            )

    def mark_interrupted(self) -> None:
        """After a signal: mark the latest failures as interruptions, to be run again."""
        for when, job, outcome in self._failures if self._alarm.cause != WALLTIME else ():
            if time.monotonic() - when < _SUSPECT:
                self._ledger.add(
                    self.number, job.key, job.folder, outcome._replace(status="interrupted")
                )

    def _watch(self) -> None:
        """If the solver changes, start no more runs, and keep only those that it cannot reach."""
        if (start := time.monotonic()) < self._watched:
            return
        if path := self._identity.changed_file():
            self._fault = CalibrumError(
                f"{path} changed during the campaign, which stopped so as not to mix two solvers. "
                "Undo the change to keep the finished runs, and run the same command again. A file "
                "that the solver itself writes belongs under `files`, to be copied"
            )
            if not (path.exists() and self.model.reads_at_start(path)):
                raise self._fault
        elif not self._fault:
            self._unchanged = time.time()
        self._watched = start + min(0.02 + 100 * (time.monotonic() - start), 30)

    def _hand_out(self) -> None:
        while self._waiting and self._free and not self._fault:
            if not (size := self._bundle_size()):
                return
            jobs = [self._waiting.popleft()]
            while len(jobs) < size and self._waiting and not jobs[0].alone:
                jobs.append(self._waiting.popleft())
            slot = self._free.pop()
            self._busy[slot] = jobs
            self._pool.submit(slot, self._tasks(jobs))

    def _bundle_size(self) -> int:
        """Runs that are quicker than a message travel together."""
        room = max(1, _BUNDLE_BYTES // (self._width + 1))
        if self._vectorized:
            # Rounding may depend on the size of a call, so that must not depend on timing.
            return min(room, _VECTOR) if self.proven else int(not self._busy)
        return min(room, self._bundle, -(-self.pending // self.slots))

    def _tasks(self, jobs: list[Job]) -> list[Task]:
        settings, kept, call = self.settings, self._ledger.kept, self._ledger.call["number"]
        full = settings.keep == "read" and kept["files"] >= settings.keep_files
        keep, room = "none" if full else settings.keep, settings.keep_size - kept["size"]
        for job in jobs:
            if job.unread:
                job.folder = job.unread.folder
                continue
            if job.serial:
                shutil.rmtree(self._root + job.folder, ignore_errors=True)
            else:
                job.serial = self._serial = self._serial + 1
            # Each attempt has a folder of its own, in case a lost worker is still writing.
            attempt = job.failures + job.interruptions
            model = f"-model{self.number}" if self.number else ""
            job.folder = f"{call}-{job.serial:06d}{model}" + (f"-{attempt}" if attempt else "")
        return [Task(j.values, self._root + j.folder, keep, room, bool(j.unread)) for j in jobs]

    def _settle(self, report: Report) -> None:
        slot, outcomes = report
        jobs = self._busy.pop(slot)
        self._free.append(slot)
        if isinstance(outcomes, Exception):
            raise outcomes
        if self._fault:  # A run may have waited in a queue until after the change.
            outcomes = [outcome for outcome in outcomes if outcome.started < self._unchanged]
        for job in reversed(jobs[len(outcomes) :]):
            job.alone = job.alone or not outcomes
            self._waiting.appendleft(job)
        records = [self._record(job, outcome) for job, outcome in zip(jobs, outcomes, strict=False)]
        seconds = sum(outcome.seconds for outcome in outcomes)
        self._unsynced += seconds
        self._ledger.journal.flush(sync=self._unsynced > _SYNC_SECONDS)
        if self._unsynced > _SYNC_SECONDS:
            self._unsynced = 0.0
        if outcomes and self._bundled:
            fit = int(_BUNDLE_SECONDS * len(outcomes) / (seconds + 1e-9))
            self._bundle = min(fit, 4 * self._bundle, _BUNDLE_RUNS) if fit > _QUICK_RUNS else 1
        for record in filter(None, records):
            self._on_run(record)
        # Failures are often quicker than successes, so it is the first to start that count.
        if not self.proven and len(self._first_failures) >= self.settings.give_up_after:
            raise self._first_runs_failed()

    def _record(self, job: Job, outcome: Outcome) -> Record | None:
        self._width = self._width or len(outcome.outputs)
        self.advanced = self.advanced or outcome.status != "interrupted"
        if job.unread:
            self.pending -= 1
            read = {name: getattr(outcome, name) for name in ("status", "reason", "outputs")}
            outcome = job.unread.outcome._replace(solved=True, **read)
            self._ledger.add(self.number, job.key, job.folder, outcome, reread=True)
            return None
        again = False
        if outcome.status == "failed":
            job.failures += 1
            again = job.failures <= self.settings.retries
        elif outcome.status == "interrupted":
            job.interruptions += 1
            again = job.interruptions < _INTERRUPTIONS
        if again:
            job.alone = True
            self._waiting.appendleft(job)
            return None
        record = self._ledger.add(self.number, job.key, job.folder, outcome)
        self.made.add(job.key)
        self.pending -= 1
        if outcome.status == "failed":
            self._failures.append((time.monotonic(), job, outcome))
        if outcome.status != "ok" and job.serial <= self.settings.give_up_after:
            self._first_failures.append(record)
        return record

    def _first_runs_failed(self) -> CalibrumError:
        return _all_failed(f"the first {len(self._first_failures)} runs", self._first_failures[0])


def _all_failed(which: str, example: Record) -> CalibrumError:
    """The error for runs that all failed, in the solver's own words."""
    point = ", ".join(f"{n} = {v:.6g}" for n, v in example.values.items() if isinstance(v, float))
    lines = [f"{which} all failed. At {point or 'the first point'}:", f"  {example.reason}"]
    if example.folder:
        tail = log_tail(example.folder / LOG, 15)
        lines += [f"Its folder is {example.folder}" + (", and its log ends:" if tail else "")]
        lines += [f"  {line}" for line in tail]
    return CalibrumError("\n".join(lines))
