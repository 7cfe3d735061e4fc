"""The `[campaign]` table."""

import re
from concurrent import futures
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ByteSize,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from calibrum.errors import InputError
from calibrum.loading.options import Options
from calibrum.models.executor import Executor


def _seconds(given: Any) -> Any:
    if not isinstance(given, str) or re.fullmatch(r"[-+]?[\d.]+", given.strip()):
        return given
    # Slurm reads 10:30 as minutes and seconds, and people as hours and minutes.
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", given.strip())):
        raise InputError(f"expected seconds, HH:MM:SS or D-HH:MM:SS, found '{given}'")
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


class Settings(Options):
    """How runs are carried out. Nothing here changes a run's outputs."""

    workers: NonNegativeInt | None = None
    """Runs at a time. The default fills this machine's cores, with at most 8 runs outside a batch
    job, or every rank under `mpiexec`. 0 runs the model in this process, for a debugger."""
    executor: Executor | None = None
    """Where runs are carried out, if not on this machine or this job's MPI ranks. From Python,
    any `concurrent.futures.Executor` will also do."""
    walltime: Annotated[PositiveFloat, BeforeValidator(_seconds)] | None = None
    """Stop cleanly before this much time has passed: seconds, or "HH:MM:SS"."""
    retries: NonNegativeInt = 0
    """How often a failed run is tried again at once, for solvers that fail by chance."""
    retry_failed: bool = False
    """Run again what failed or timed out in earlier calls."""
    offline: bool = False
    """Make no run: stop when one is needed. `calibrum export` lists those that are."""
    give_up_after: PositiveInt = 10
    """Stop if this many first runs all fail, and no run has succeeded."""
    keep: Literal["read", "all", "none"] = "read"
    """What stays of a successful run's folder: the log and the files that were read (within
    `keep_size` and `keep_files`), everything, or nothing. A failed run's folder stays whole."""
    keep_size: ByteSize = ByteSize(2_000_000_000)
    """The most that `keep = "read"` holds in all: bytes, or text such as "50 GB"."""
    keep_files: NonNegativeInt = 30_000
    """The most files and folders that `keep = "read"` holds in all."""

    @field_validator("executor", mode="wrap")
    @classmethod
    def _borrow(cls, given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        return Borrowed(executor=given) if isinstance(given, futures.Executor) else handler(given)


class Borrowed(Executor):
    """An executor that the user opened, and will close."""

    executor: futures.Executor

    def start(self, model: Any, scratch: Any) -> futures.Executor:
        return self.executor
