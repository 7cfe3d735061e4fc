"""Carry out tasks in this process, and tidy their folders."""

import errno
import os
import shutil
import socket
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from calibrum.arrays import Outputs, Series
from calibrum.errors import CalibrumError, InputError, RunFailed
from calibrum.journal.packing import as_outputs, pack_outputs, require_finite
from calibrum.journal.record import Keep, Outcome, Status, Task
from calibrum.models.model import LOG, Model, OutputError, RunContext, RunEnded
from calibrum.workers.shell import ProcessShell, log_tail

REPORT_AFTER = 0.1
"""Seconds after which a worker reports what it has finished, and hands back the rest."""
_FULL = (errno.ENOSPC, errno.EDQUOT)


class Runner:
    """One worker: it sets the model up once, and then makes runs."""

    def __init__(
        self, model: Model, name: str = "", hosts: Sequence[str] = (), comm: Any = None
    ) -> None:
        self._model, self._comm = model, comm
        self._name = f"{socket.gethostname()}/{name or os.getpid()}"
        self._shell = ProcessShell(model, hosts)
        self._patterns = model.read_patterns()
        self._state: Any = None
        self._ready = False

    def prepare(self) -> None:
        if not self._ready:
            try:
                self._state = self._model.setup()
            except (Exception, SystemExit) as error:
                raise InputError(f"the model cannot be set up: {explain(error)}") from error
            self._ready = True

    def perform(self, tasks: Sequence[Task]) -> list[Outcome]:
        """The outcomes of the first tasks. With none, each should be tried on its own."""
        self.prepare()
        if self._model.vectorized:
            return self._together(tasks)
        outcomes, limit = [], time.monotonic() + REPORT_AFTER
        for task in tasks:
            outcomes.append(self._one(task))
            if time.monotonic() > limit:
                break
        return outcomes

    def close(self) -> None:
        """End the programs in flight. Any thread may call this."""
        self._shell.close()

    def _one(self, task: Task) -> Outcome:
        model, started, clock = self._model, time.time(), time.monotonic()
        self._shell.deadline = clock + model.timeout if model.timeout else None
        context = RunContext(task.folder, self._shell, self._state, self._comm)
        status: Status = "ok"
        reason, solved, packed = "", False, b""
        try:
            returned = (model.read if task.read_only else model.run)(task.values, context)
            if self._comm:
                self._comm.Barrier()  # The others may still be using the folder, or may yet fail.
                if self._comm.rank:
                    return Outcome("ok")
            solved = bool(self._patterns)
            packed = pack_outputs(require_finite(as_outputs(returned)))
        except (Exception, SystemExit) as error:
            if isinstance(error, CalibrumError) and not isinstance(error, RunFailed):
                raise
            if getattr(error, "errno", None) in _FULL:
                raise _disk_full(task.folder) from error
            status = error.status if isinstance(error, RunEnded) else "failed"
            reason, solved = explain(error), solved or isinstance(error, OutputError)
        seconds = time.monotonic() - clock
        outcome = (status, reason, started, seconds, self._name, solved)
        self._shell.sweep(seconds)
        if task.read_only or not os.access(task.folder, os.F_OK):
            return Outcome(*outcome, outputs=packed)
        return Outcome(*outcome, *self._tidy(task, status), packed)

    def _together(self, tasks: Sequence[Task]) -> list[Outcome]:
        started, count = time.time(), len(tasks)
        values = {name: np.array([task.values[name] for task in tasks]) for name in tasks[0].values}
        try:
            outputs = self._model.run_batch(values)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            failure = Outcome("failed", explain(error), started, time.time() - started, self._name)
            return [failure] if count == 1 else []
        seconds = (time.time() - started) / count
        return [row_outcome(outputs, row, self._name, started, seconds) for row in range(count)]

    def _tidy(self, task: Task, status: Status) -> tuple[Keep, int, int]:
        """Apply the policy to a run's folder. Return what is kept, its bytes and its entries."""
        folder = task.folder
        # On a full disk a solver fails, or cuts its output short, through no fault of the point.
        said = "".join(log_tail(Path(folder, LOG), 20)) if status != "ok" else ""
        disk = os.statvfs(folder)
        if (disk.f_blocks and not disk.f_bavail) or any(os.strerror(n) in said for n in _FULL):
            shutil.rmtree(folder, ignore_errors=True)
            raise _disk_full(folder)
        if status != "ok" or task.keep == "all":
            return "all", 0, 0
        if task.keep == "read" and self._patterns:
            size, files = _prune(folder, _matches(folder, self._patterns))
            if size <= task.room:
                return "read", size, files
        shutil.rmtree(folder, ignore_errors=True)
        return "none", 0, 0


def row_outcome(
    outputs: Outputs, row: int, worker: str, started: float = 0.0, seconds: float = 0.0
) -> Outcome:
    """The outcome of one run, from outputs that have the runs along their first axis."""
    one = {name: Series(series.values[row], series.along) for name, series in outputs.items()}
    try:
        packed = pack_outputs(require_finite(one))
    except RunFailed as error:
        return Outcome("failed", str(error), started, seconds, worker)
    return Outcome("ok", "", started, seconds, worker, outputs=packed)


def _matches(folder: str, patterns: Sequence[str]) -> set[str]:
    globs = {pattern for pattern in patterns if set(pattern) & set("*?[")}
    found = {str(path) for pattern in globs for path in Path(folder).glob(pattern)}
    found |= {os.path.normpath(f"{folder}/{pattern}") for pattern in patterns}
    # A solver may leave `latest` as a link to its last step.
    links = [path for path in found if _is_linked(path, folder)]
    real = os.path.realpath(folder) if links else ""
    return found | {folder + os.path.realpath(path).removeprefix(real) for path in links}


def _is_linked(path: str, folder: str) -> bool:
    above = path.rpartition("/")[0]
    return os.path.islink(path) or (len(above) > len(folder) and _is_linked(above, folder))  # noqa: PTH114


def _prune(folder: str, wanted: set[str]) -> tuple[int, int]:
    """Delete all but the wanted files, and follow no link. Return the bytes and entries left."""
    size, files = 0, 1
    for entry in list(os.scandir(folder)):
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.path in wanted or any(path.startswith(f"{entry.path}/") for path in wanted):
            inner = is_folder and entry.path not in wanted
            left = _prune(entry.path, wanted) if inner else (os.lstat(entry).st_size, 1)
            size, files = size + left[0], files + left[1]
        elif is_folder:
            shutil.rmtree(entry, ignore_errors=True)
        else:
            os.unlink(entry)  # noqa: PTH108
    return size, files


def _disk_full(folder: str) -> CalibrumError:
    return CalibrumError(
        f"no space is left for {folder}. The runs recorded so far are safe; make room, and run "
        "the same command again"
    )


def explain(error: BaseException) -> str:
    """One line on an exception, with the deepest place in the user's own code."""
    if isinstance(error, CalibrumError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if "-packages/" not in frame.filename] or frames
    line = f"{type(error).__name__}: {str(error)[:2000]}"
    if not own:
        return line
    file = own[-1].name if own[-1].filename.startswith("<") else Path(own[-1].filename).name
    return f"{line} ({file}, line {own[-1].lineno})"
