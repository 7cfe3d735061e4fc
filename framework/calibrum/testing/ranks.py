"""One small MPI job that serves a whole test session, because starting one takes seconds."""

import atexit
import contextlib
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Client, Connection, wait
from pathlib import Path
from typing import Any

import cloudpickle

from calibrum.testing.assertions import LONGEST_WAIT
from calibrum.workers.mpi import world

_RANKS = 2
"""The fewest that have both a coordinator and a worker."""


def on_ranks(call: Callable[[], Any], collective: bool) -> Any:
    """Make a call on a worker's rank; or on every rank, and give the coordinator's answer."""
    if isinstance(job := _job(), str):
        import pytest

        pytest.skip(f"{job} (`pip install mpich` gives a laptop an mpiexec that works)")
    ranks = job.ranks if collective else job.ranks[-1:]
    request = cloudpickle.dumps(call)
    try:
        for rank in ranks:
            rank.send((sys.path, dict(os.environ), request))
        replies = [job.receive(rank) for rank in ranks]
    except BaseException:
        # The ranks are out of step, so the next test needs new ones.
        _job.cache_clear()
        job.launcher.terminate()
        raise
    failures = [failure for _, failure in replies if failure]
    assert not failures, f"under mpiexec:\n{failures[0]}"
    return replies[0][0]


class _Job:
    def __init__(self, mpiexec: str) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            address = f"{folder}/ranks"
            listener.bind(address)
            listener.listen()
            self.launcher = subprocess.Popen(
                [mpiexec, "-n", str(_RANKS), sys.executable, "-m", __name__, address],
                stdin=subprocess.DEVNULL,
                stderr=self._log,
            )
            self.ranks: list[Connection] = []
            atexit.register(self.close)
            while len(self.ranks) < _RANKS and self.launcher.poll() is None:
                if wait([listener], 0.1):
                    self.ranks.append(Connection(listener.accept()[0].detach()))
        self.ranks.sort(key=self.receive)

    def receive(self, rank: Connection) -> Any:
        assert rank.poll(LONGEST_WAIT), f"an MPI rank gave no answer in {LONGEST_WAIT} s"
        try:
            return rank.recv()
        except EOFError:
            raise AssertionError(f"an MPI rank died:\n{self.log()}") from None

    def log(self) -> str:
        """What the launcher and the ranks have written to stderr."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def close(self) -> None:
        for rank in self.ranks:
            rank.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.launcher.wait(10)
        self.launcher.terminate()
        self._log.close()


@cache
def _job() -> _Job | str:
    """The job, or why this machine cannot start one, which is no fault of a plugin's."""
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    if not mpiexec:
        return "there is no mpiexec"
    job = _Job(mpiexec)
    if len(job.ranks) == _RANKS:
        return job
    return f"{mpiexec} cannot start {_RANKS} ranks: {' '.join(job.log().split()).strip('- '):.300}"


def _serve(address: str) -> None:
    job = world()
    assert job, "the launcher and mpi4py's library do not belong together"
    with Client(address) as tests, contextlib.suppress(EOFError):
        tests.send(job.rank)
        while True:
            sys.path[:], environment, request = tests.recv()
            os.environ.update(environment)
            try:
                tests.send((pickle.loads(request)(), None))
            except (Exception, SystemExit):
                tests.send((None, traceback.format_exc()))


if __name__ == "__main__":
    _serve(sys.argv[1])
