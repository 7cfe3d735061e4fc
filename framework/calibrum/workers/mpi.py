"""This process's place in an MPI job. mpi4py is imported only under a launcher."""

import atexit
import os
import time
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from calibrum.errors import InputError

_RANK = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
_SIZE = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
T = TypeVar("T")


def _first(names: tuple[str, ...]) -> int | None:
    return next((int(os.environ[n]) for n in names if os.environ.get(n, "").isdecimal()), None)


def launched_size() -> int | None:
    """How many ranks a launcher says that it started, if one did."""
    # Under `srun --pty`, one task has the terminal, and the others run nothing.
    return _first(_SIZE[:2] if "SLURM_PTY_PORT" in os.environ else _SIZE)


@cache
def import_mpi() -> Any:
    """mpi4py's MPI module, on the library that belongs to the launcher."""
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        # mpi4py would prefer an MPICH wheel, and each rank would then think itself alone.
        os.environ.setdefault("MPI4PY_LIBMPI", "libmpi.so.40")
    try:
        # It warns of another library's launcher, which `World` refuses in plainer words.
        with warnings.catch_warnings(action="ignore"):
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"mpi4py cannot load an MPI library ({str(error).splitlines()[0]}); load your site's "
            "MPI module, or install calibrum[mpich]"
        ) from error
    if not MPI.Is_initialized():  # A model's library, such as Devito, can turn that off.
        MPI.Init_thread()
        atexit.register(_finalize, MPI)
    return MPI


def _finalize(mpi: Any) -> None:
    if not mpi.Is_finalized():
        mpi.Finalize()


def pause(since: float) -> float:
    """How long to sleep between two looks for a message. A blocking receive would spin."""
    return min(0.01, 0.00005 + (time.monotonic() - since) / 30)


def poll(comm: Any) -> tuple[int, Any] | None:
    """A message with its sender, if one has come."""
    # Open MPI may need one call to make progress, and another to see the result.
    if message := comm.improbe() or comm.improbe():
        status = import_mpi().Status()
        content = message.recv(status)
        return status.source, content
    return None


def wait_for(found: Callable[[], T | None]) -> T:
    """Call a function until its result is true, and return that."""
    since = time.monotonic()
    while not (result := found()):
        time.sleep(pause(since))
    return result


class World:
    """The ranks of this job. They meet before each campaign, and once more when they exit."""

    def __init__(self, size: int) -> None:
        self._mpi = import_mpi()
        if (found := self._mpi.COMM_WORLD.size) != size:
            library = " ".join(self._mpi.Get_library_version().split()[:3])
            raise InputError(
                f"the launcher started {size} ranks, but mpi4py's library ({library}) sees "
                f"{found}. Use that library's own mpiexec, or srun with --mpi=pmi2 or --mpi=pmix"
            )
        self.rank: int = self._mpi.COMM_WORLD.rank
        self._left = False
        atexit.register(self._leave)

    def meet(self, place: Any) -> tuple[Any, list[Any]] | None:
        """A fresh communicator and every rank's place, or None if a rank is leaving.

        So a rank that exits early, on bad input that only it has met, leaves nobody waiting.
        """
        if self._left or self._mpi.Is_finalized():
            return None
        wait_for(self._mpi.COMM_WORLD.Ibarrier().Test)
        places = self._mpi.COMM_WORLD.allgather(place)
        self._left = None in places
        return None if self._left else (self._mpi.COMM_WORLD.Dup(), places)

    def _leave(self) -> None:
        try:
            self.meet(None)
        except KeyboardInterrupt:
            # The other ranks would wait for ever for the rest of the meeting.
            self._mpi.COMM_WORLD.Abort(130)


@cache
def world() -> World | None:
    """The MPI job, if this process is one of several ranks."""
    size = launched_size()
    if size is None and "PMIX_RANK" in os.environ:
        size = import_mpi().COMM_WORLD.size
    return World(size) if size and size > 1 else None


def under_launcher() -> bool:
    """Whether this process is one of several ranks."""
    return world() is not None


def is_coordinator() -> bool:
    """Whether this process is the one that speaks to the user and writes files."""
    try:
        job = world()
    except InputError:
        return not _first(_RANK)
    return job is None or job.rank == 0
