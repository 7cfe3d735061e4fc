"""Sets of workers, to which the campaign hands lists of tasks."""

import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from pathlib import Path
from typing import Protocol, TypeAlias

from calibrum.errors import CalibrumError, InputError
from calibrum.journal.record import Outcome, Task
from calibrum.models.model import Model
from calibrum.workers.isolated import IsolatedRunner
from calibrum.workers.launch import thread_count
from calibrum.workers.mpi import launched_size
from calibrum.workers.pickled_model import PickledModel
from calibrum.workers.runner import Runner, explain
from calibrum.workers.settings import Borrowed, Settings

Report: TypeAlias = tuple[int, list[Outcome] | Exception]
"""A slot, with the outcomes of its first tasks or the error that ends the campaign."""
LEASE = "lease-"
_MOST_WORKERS = 8
"""Outside a batch job the machine may be a shared login node, so the default does not fill it."""


class Pool(Protocol):
    """Numbered slots, each busy with at most one list of tasks."""

    slots: int

    def submit(self, slot: int, tasks: list[Task]) -> None: ...

    def collect(self, timeout: float) -> Report | None:
        """Wait for a slot to finish."""

    def close(self) -> None:
        """End the runs in flight."""


class _ReportingPool:
    """A pool whose reports come from other threads."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        # A `SimpleQueue` would not do: with a very short timeout, its `get` can wait for ever.
        self._reports: queue.Queue[Report] = queue.Queue()

    def collect(self, timeout: float) -> Report | None:
        try:
            return self._reports.get(timeout=timeout)
        except queue.Empty:
            return None


class LocalPool(_ReportingPool):
    """A thread for each worker, which waits for a solver or for a model's own process.

    A `ThreadPoolExecutor` would not do: Python waits for its threads before it exits.
    """

    def __init__(self, runners: Sequence[Runner | IsolatedRunner]) -> None:
        super().__init__(len(runners))
        self._runners = runners
        self._inboxes: dict[int, queue.SimpleQueue[list[Task]]] = {}

    def submit(self, slot: int, tasks: list[Task]) -> None:
        if slot not in self._inboxes:
            self._inboxes[slot] = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(slot,), daemon=True).start()
        self._inboxes[slot].put(tasks)

    def close(self) -> None:
        with futures.ThreadPoolExecutor(self.slots) as closers:
            for slot, inbox in self._inboxes.items():
                inbox.put([])
                closers.submit(self._runners[slot].close)

    def _serve(self, slot: int) -> None:
        while tasks := self._inboxes[slot].get():
            try:
                self._reports.put((slot, self._runners[slot].perform(tasks)))
            except Exception as error:
                self._reports.put((slot, error))


class InlinePool:
    """Makes runs in the calling thread, where a debugger can follow them."""

    slots = 1

    def __init__(self, model: Model) -> None:
        self._runner = Runner(model, "0")
        self._tasks: list[Task] = []

    def submit(self, slot: int, tasks: list[Task]) -> None:
        self._tasks = tasks

    def collect(self, timeout: float) -> Report | None:
        tasks, self._tasks = self._tasks, []
        with contextlib.redirect_stdout(sys.stderr):
            return (0, self._runner.perform(tasks)) if tasks else None

    def close(self) -> None:
        self._runner.close()


class FuturesPool(_ReportingPool):
    """Submits to a `concurrent.futures.Executor`.

    A future that has started cannot be cancelled. So each worker watches a file, the lease, and
    ends its solver when this call or the next one deletes that.
    """

    def __init__(
        self,
        executor: futures.Executor,
        slots: int,
        pickled_model: PickledModel,
        folder: Path,
        own: bool,
    ) -> None:
        super().__init__(slots)
        self._executor, self._pickled_model, self._own = executor, pickled_model, own
        self._lease = folder / f"{LEASE}{os.urandom(8).hex()}"
        self._lease.touch()
        self._futures: dict[int, futures.Future[list[Outcome]]] = {}

    def submit(self, slot: int, tasks: list[Task]) -> None:
        try:
            future = self._executor.submit(_perform, self._lease, self._pickled_model, tasks)
        except RuntimeError as error:
            raise CalibrumError(f"the executor takes no more runs: {error}") from error
        self._futures[slot] = future
        future.add_done_callback(lambda _: self._report(slot))

    def close(self) -> None:
        self._lease.unlink(missing_ok=True)
        for future in list(self._futures.values()):
            future.cancel()
        if self._own:
            self._executor.shutdown(cancel_futures=True)

    def _report(self, slot: int) -> None:
        try:
            self._reports.put((slot, self._futures.pop(slot).result()))
        except CalibrumError as error:
            self._reports.put((slot, error))
        except BaseException as error:
            self._reports.put((slot, [Outcome("interrupted", f"{type(error).__name__}: {error}")]))


_worker = threading.local()


def _perform(lease: Path, pickled_model: PickledModel, tasks: list[Task]) -> list[Outcome]:
    """An executor's worker keeps its runner from call to call, so that it sets up once."""
    if getattr(_worker, "lease", None) != lease:
        model = pickled_model.open()
        alone = _needs_process(model)
        name = str(os.getpid())
        _worker.runner = (
            IsolatedRunner(model, pickled_model, name) if alone else Runner(model, name)
        )
        _worker.lease = lease
        if lease.parent.is_dir():  # A function's workers need not share the study's folder.
            threading.Thread(target=_close_after, args=(lease, _worker.runner), daemon=True).start()
    return _worker.runner.perform(tasks)


def _close_after(lease: Path, runner: Runner | IsolatedRunner) -> None:
    # NFS may hide a new file for a minute.
    visible_by = time.monotonic() + 90
    while not lease.exists() and time.monotonic() < visible_by:
        time.sleep(0.5)
    while lease.exists():
        time.sleep(0.5)
    runner.close()


def local_pool(
    model: Model,
    names: Sequence[str],
    local_files: Sequence[Path],
    notify: Callable[[str], None],
    hosts: Sequence[str] = (),
) -> Pool:
    """Workers on this host, one for each name."""
    if model.external:
        return LocalPool([Runner(model, name, hosts) for name in names])
    try:
        pickled_model = PickledModel.wrap(model, local_files)
    except Exception as error:
        problem = f"the model cannot be sent to a worker process ({explain(error)})"
        if _needs_process(model):
            raise InputError(f"{problem}; put it in a file, and name it as file.py:name") from error
        notify(f"{problem}, so it runs in this one, one run at a time")
        return InlinePool(model)
    return LocalPool([IsolatedRunner(model, pickled_model, name, hosts) for name in names])


def open_pool(
    model: Model,
    number: int,
    settings: Settings,
    folder: Path,
    local_files: Sequence[Path],
    notify: Callable[[str], None],
) -> Pool:
    """The workers that the settings ask for outside MPI, for the model with this number."""
    workers = model.default_workers() if settings.workers is None else settings.workers
    if plugin := settings.executor:
        try:
            pickled_model = PickledModel.wrap(model, local_files)
        except Exception as error:
            raise InputError(f"the model cannot be sent to a worker: {explain(error)}") from error
        executor = plugin.start(model, folder / f"executor{number or ''}")
        borrowed = isinstance(plugin, Borrowed)
        size = getattr(executor, "_max_workers", plugin.workers) if borrowed else plugin.workers
        return FuturesPool(executor, workers or size, pickled_model, folder, own=not borrowed)
    if (workers == 0 or (workers is None and model.vectorized)) and not _needs_process(model):
        return InlinePool(model)
    fit = max(1, len(usable_cores()) // (model.ranks * thread_count(model)))
    if launched_size() == 1 and "SLURM_CPUS_PER_TASK" not in os.environ:
        fit = 1
    if workers is None:
        batch_job = any(name in os.environ for name in ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"))
        workers = fit if batch_job else min(fit, _MOST_WORKERS)
    return local_pool(model, [str(slot) for slot in range(workers or 1)], local_files, notify)


def _needs_process(model: Model) -> bool:
    """Whether a run must be made in a process that the launcher starts, or that can be ended."""
    return model.uses_comm or bool(model.timeout and not model.external)


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))
