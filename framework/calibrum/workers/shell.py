"""Start a run's programs, and make sure that they end."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from calibrum.errors import CalibrumError, InputError
from calibrum.models.model import LOG, Model, RunEnded
from calibrum.workers import reaper
from calibrum.workers.launch import is_launcher, launcher_command, solver_environment

_FROM_OUTSIDE = {signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP}
_CANNOT_START = {errno.ENOENT, errno.EACCES, errno.ENOEXEC, errno.ENOTDIR, errno.E2BIG}
_HYDRA_SIGNAL = re.compile("YOUR APPLICATION TERMINATED WITH THE EXIT STRING")
"""MPICH's launcher exits with the bare number of the signal that ended a rank, and says so."""


def ending(program: str, code: int) -> RunEnded:
    """Explain an exit code. Shells and launchers report a signal as 128 more than its number."""
    number = -code if code < 0 else code - 128
    if code >= 0 and number not in _FROM_OUTSIDE:
        return RunEnded(f"{program} exited with status {code}", "failed")
    cause = f"{program} was ended by signal {number} ({signal.strsignal(number)})"
    return RunEnded(cause, "interrupted" if number in _FROM_OUTSIDE else "failed")


def log_tail(log: Path, lines: int) -> list[str]:
    """The last lines of a log that say anything."""
    if not log.is_file():
        return []
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 8192))
        text = file.read().decode(errors="replace")
    return [line.rstrip()[:300] for line in text.splitlines() if line.strip(" \t-=*")][-lines:]


def _spawn(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    deadline = time.monotonic() + 10
    while True:
        try:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, start_new_session=True, **options
            )
        except OSError as error:
            # Another thread's child briefly inherits the descriptor that copied the program.
            if error.errno != errno.ETXTBSY or time.monotonic() > deadline:
                kind = InputError if error.errno in _CANNOT_START else CalibrumError
                raise kind(f"cannot start '{command[0]}': {error.strerror}") from error
            time.sleep(0.001)


class ProcessShell:
    """Runs one program at a time for a worker. Another thread may `close` it."""

    _next_sweep = 0.0
    """A search of every process is costly, so all the workers share a hundredth of the time."""

    def __init__(self, model: Model, hosts: Sequence[str] = ()) -> None:
        self._model, self._hosts = model, hosts
        self._env: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._closed = False
        self._unswept = 0.0
        self.deadline: float | None = None
        """When the present run must end, on the monotonic clock."""

    def start(
        self, command: Sequence[str], env: Mapping[str, str], parallel: bool, **options: Any
    ) -> "subprocess.Popen[bytes]":
        """Start a program in a session of its own, where Ctrl-C does not make it seem to fail."""
        if parallel and (launcher := launcher_command(self._model, self._hosts)):
            command = command if is_launcher(command[0]) else [*launcher, *command]
        with self._starting:
            if self._closed:
                raise RunEnded("the campaign stopped", "interrupted")
            if not self._env:
                self._env = solver_environment(self._model) | {reaper.MARK: reaper.new_mark()}
            self._process = _spawn(command, env=self._env | dict(env), **options)
            return self._process

    def execute(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str], parallel: bool
    ) -> None:
        with open(f"{folder}/{LOG}", "ab", buffering=0) as log:  # noqa: PTH123
            env = {"PWD": str(folder), **env}
            process = self.start(command, env, parallel, cwd=folder, stdout=log, stderr=log)
        # Popen.wait(timeout) polls, which would add milliseconds to every run.
        timer = None
        if self.deadline is not None:
            timer = threading.Timer(self.deadline - time.monotonic(), self.end_all)
            timer.start()
        try:
            code = process.wait()
        except BaseException:
            self.end_all()
            raise
        finally:
            if timer:
                timer.cancel()
                timer.join()
        late = self.deadline is not None and time.monotonic() >= self.deadline
        if code or late:
            self._fail(Path(command[0]).name, code, late, folder)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        self._process = None

    def sweep(self, seconds: float) -> None:
        """After a run of this length, end any daemons that runs have left, before they pile up."""
        self._unswept += seconds
        if self._env and self._unswept > 1 and time.monotonic() > ProcessShell._next_sweep:
            start, ProcessShell._next_sweep = time.thread_time(), time.monotonic() + 1
            self.end_all()
            self._unswept = 0.0
            ProcessShell._next_sweep = time.monotonic() + 100 * (time.thread_time() - start)

    def _fail(self, program: str, code: int, late: bool, folder: Path) -> None:
        if survivors := self.end_all():
            raise CalibrumError(f"processes {survivors} of the run in {folder} cannot be ended")
        if late:
            raise RunEnded(f"no result within {self._model.timeout:g} s", "timed out")
        tail = log_tail(folder / LOG, 5)
        if f"(signal {code})" in "".join(filter(_HYDRA_SIGNAL.match, tail)):
            raise ending(program, -code)
        end = ending(program, code)
        raise RunEnded(f"{end}: {tail[-1].strip()}", end.status) if tail else end

    def end_all(self) -> list[int]:
        """End every process that this worker started. Return those that would not die."""
        # The system may give the session's number to another process once it has ended.
        process, self._process = self._process, None
        session = process.pid if process else None
        survivors = reaper.end_all(self._env[reaper.MARK], session) if self._env else []
        if process:
            process.poll()  # Leaves no zombie.
        return survivors

    def close(self) -> None:
        with self._starting:
            self._closed = True
        self.end_all()
