"""A worker in a process of its own, where a model may crash or hang without harm.

A model that takes a communicator gets `ranks` such processes, started by the launcher. An error on
one of them can leave the others waiting for ever, so a failed run ends them all.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from calibrum.errors import CalibrumError, InputError
from calibrum.journal.record import Outcome, Task
from calibrum.models.model import Model, RunEnded
from calibrum.workers.mpi import import_mpi, poll, wait_for
from calibrum.workers.pickled_model import PickledModel
from calibrum.workers.runner import REPORT_AFTER, Runner, explain
from calibrum.workers.shell import ProcessShell, ending

_PROGRAM = f"import sys; from {__name__} import serve; serve(*sys.argv[1:])"
_FAILURE_FILE = "failed-rank.txt"


class IsolatedRunner:
    """Behaves as a `Runner`, and starts its process again whenever that is lost."""

    def __init__(
        self, model: Model, pickled_model: PickledModel, name: str, hosts: Sequence[str] = ()
    ) -> None:
        self._model, self._name, self._parallel = model, name, model.uses_comm
        self._first_message = pickled_model, name, hosts
        self._shell = ProcessShell(model, hosts)
        self._link: Connection | None = None
        self._process: subprocess.Popen[bytes]

    def perform(self, tasks: Sequence[Task]) -> list[Outcome]:
        started, timeout = time.time(), self._model.timeout
        try:
            link = self._link = self._link or self._start()
            started = time.time()
            link.send(tasks)
            slack = REPORT_AFTER if len(tasks) > 1 else 0
            if timeout and not link.poll(timeout + slack):
                raise RunEnded(f"no result within {timeout:g} s", "timed out")
            outcomes: list[Outcome] = _receive(link)
        except (EOFError, OSError, RunEnded) as error:
            end = error if isinstance(error, RunEnded) else self._exit_reason()
            self._discard()
            if (note := Path(tasks[0].folder, _FAILURE_FILE)).exists():
                end = RunEnded(note.read_text(encoding="utf-8"), "failed")
            worker = f"{socket.gethostname()}/{self._name}"
            lost = Outcome(end.status, str(end), started, time.time() - started, worker)
            if len(tasks) > 1:
                return []
            return [lost._replace(kept="all") if Path(tasks[0].folder).exists() else lost]
        if self._parallel and any(outcome.status != "ok" for outcome in outcomes):
            self._discard()
        return outcomes

    def close(self) -> None:
        """End the process. Any thread may call this."""
        self._shell.close()

    def _start(self) -> Connection:
        # A socket's address holds about 100 characters, and a scheduler's TMPDIR may be longer.
        place = None if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp"
        with (
            tempfile.TemporaryDirectory(dir=place) as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            listener.bind(address := f"{folder}/link")
            listener.listen()
            listener.settimeout(0.1)
            command = [sys.executable, "-P", "-u", "-c", _PROGRAM, address]
            if self._parallel:
                command.append(str(self._model.ranks))
            self._process = self._shell.start(
                command, {}, self._parallel, stdout=subprocess.DEVNULL
            )
            with contextlib.suppress(EOFError, ConnectionError):
                while self._process.poll() is None:
                    with contextlib.suppress(TimeoutError):
                        link = Connection(listener.accept()[0].detach())
                        link.send(self._first_message)
                        _receive(link)
                        return link
        if (end := self._exit_reason()).status == "interrupted":
            raise end
        raise InputError(f"the model cannot be set up: {end}")

    def _exit_reason(self) -> RunEnded:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        code = self._process.returncode or 0
        # MPICH's launcher exits with the bare number of the signal that ended a rank.
        killed = self._parallel and code in (signal.SIGKILL, signal.SIGTERM)
        return ending("the model's process", -code if killed else code)

    def _discard(self) -> None:
        self._shell.end_all()
        if self._link:
            self._link.close()
            self._process.wait()
        self._link = None


def _receive(link: Connection) -> Any:
    if isinstance(answer := link.recv(), CalibrumError):
        raise answer
    return answer


def serve(address: str, ranks: str = "") -> None:
    """The worker's side of the link. With `ranks`, each process of an MPI job runs this."""
    os.dup2(2, 1)  # What a model prints must stay out of the results on standard output.
    world = import_mpi().COMM_WORLD if ranks else None
    if world and world.rank:
        return _work(_Follower(world), world.Dup())
    with socket.socket(socket.AF_UNIX) as client, contextlib.suppress(EOFError, ConnectionError):
        if client.connect_ex(address):
            sys.exit(
                f"the model's rank 0 started on {socket.gethostname()}, away from its worker. "
                "Start Calibrum itself under the launcher, so that it chooses each run's hosts"
            )
        link = Connection(client.detach())
        if not world:
            _work(link)
        elif world.size == int(ranks):
            _work(_Leader(world, link), world.Dup())
        else:
            link.recv()
            problem = f"the launcher gave the model {world.size} of its {ranks} ranks"
            link.send(InputError(f"{problem}; set `launcher` to that of mpi4py's MPI library"))


def _work(link: Any, comm: Any = None) -> None:
    pickled_model, name, hosts = link.recv()
    try:
        try:
            runner = Runner(pickled_model.open(), name, hosts, comm)
        except Exception as error:
            raise InputError(f"a worker cannot load the model: {explain(error)}") from error
        runner.prepare()
        if comm:
            comm.Barrier()
        link.send([])
        while True:
            link.send(runner.perform(link.recv()))
    except CalibrumError as error:
        link.send(error)
        link.recv()


class _Leader:
    """Rank 0 passes each request on, and answers for all."""

    def __init__(self, world: Any, link: Connection) -> None:
        self._comm, self._link = world.Dup(), link

    def recv(self) -> Any:
        request = self._link.recv()
        for rank in range(1, self._comm.size):
            self._comm.send(request, rank)
        return request

    def send(self, answer: Any) -> None:
        self._link.send(answer)


class _Follower:
    """Rank 0 may be waiting for this rank for ever, so a failure is left in the run's folder."""

    def __init__(self, world: Any) -> None:
        self._comm = world.Dup()

    def recv(self) -> Any:
        self._request = wait_for(lambda: poll(self._comm))[1]
        return self._request

    def send(self, answer: Any) -> None:
        fatal = isinstance(answer, CalibrumError)
        if reason := str(answer) if fatal else "".join(one.reason for one in answer):
            if isinstance(task := self._request[0], Task):
                Path(task.folder).mkdir(parents=True, exist_ok=True)
                Path(task.folder, _FAILURE_FILE).write_text(reason, encoding="utf-8")
            else:
                print(reason)
            self._comm.Abort(1)
