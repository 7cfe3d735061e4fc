"""What is known of one run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from calibrum.arrays import Outputs, Values
from calibrum.journal.packing import unpack_outputs, unpack_values

Status: TypeAlias = Literal["ok", "failed", "timed out", "interrupted"]
Keep: TypeAlias = Literal["all", "read", "none"]


class Task(NamedTuple):
    """A run for a worker to make, or a kept folder for it to read again."""

    values: Values
    folder: str
    keep: Keep = "all"
    room: int = 0
    """The bytes that `keep = "read"` may still use."""
    read_only: bool = False


class Outcome(NamedTuple):
    """A worker's account of a task."""

    status: Status
    reason: str = ""
    started: float = 0.0
    seconds: float = 0.0
    worker: str = ""
    solved: bool = False
    """Whether the solver ran to its end, so that another reader could make use of the folder."""
    kept: Keep = "none"
    size: int = 0
    files: int = 0
    outputs: bytes = b""


@dataclass(slots=True, eq=False)
class Record:
    """One solver run. Its outputs stay on disk until they are asked for."""

    key: bytes = field(repr=False)
    status: Status
    reason: str
    """Why the run is not ok."""
    started: float
    """Seconds since 1970."""
    seconds: float
    worker: str
    location: str | None
    source: Callable[[int, int], bytes] = field(repr=False)
    offset: int = field(default=0, repr=False)
    length: int = field(default=0, repr=False)

    @property
    def values(self) -> dict[str, Any]:
        """The parameter values: floats, or arrays for vector parameters."""
        return unpack_values(self.key)

    @property
    def folder(self) -> Path | None:
        """The run's folder, if it was kept."""
        return Path(self.location) if self.location else None

    def outputs(self) -> Outputs:
        """The outputs by name. A run that is not ok has none."""
        return unpack_outputs(self.source(self.length, self.offset)) if self.length else {}
