"""The contract of a forward model."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from pydantic import PositiveFloat, PositiveInt

from calibrum.arrays import Outputs, Values
from calibrum.errors import RunFailed
from calibrum.loading.options import Plugin

LOG = "solver.log"
"""The file, in a run's folder, that collects what its programs print."""


class OutputError(RunFailed):
    """The solver ran to its end, but its files are unusable. A corrected reader may yet do."""


class RunEnded(RunFailed):
    """A run without a result. Only "failed" speaks against its point; an interrupted run is
    repeated, and one that timed out is repeated under a longer timeout."""

    def __init__(self, reason: str, status: Literal["failed", "timed out", "interrupted"]) -> None:
        super().__init__(reason)
        self.status = status


class Shell(Protocol):
    """Starts the programs of one worker's runs."""

    def execute(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str], parallel: bool
    ) -> None: ...


@dataclass(frozen=True, slots=True)
class RunContext:
    """What the campaign lends to one run."""

    location: str
    """Where `folder` will be. Nothing is made there unless the model asks for it."""
    shell: Shell
    state: Any = None
    """What `Model.setup` returned on this worker."""
    comm: Any = None
    """An mpi4py communicator of `ranks` processes, if the model `uses_comm`."""

    @property
    def folder(self) -> Path:
        """A fresh folder that belongs to this run alone."""
        folder = Path(self.location)
        if not os.access(self.location, os.F_OK):
            folder.mkdir(parents=True, exist_ok=True)
        return folder

    def execute(
        self, command: Sequence[str], *, env: Mapping[str, str] | None = None, parallel: bool = True
    ) -> None:
        """Run a program in `folder`, with its output added to `LOG`. Raise unless it exits with 0.

        The model's `timeout` and `threads` apply, and if `parallel`, its `ranks` and `launcher`.
        """
        self.shell.execute(command, self.folder, env or {}, parallel)


class Model(Plugin):
    """Maps parameter values to outputs. Only `run` is required."""

    role: ClassVar[str] = "model"
    external: ClassVar[bool] = False
    """True if `run` only waits for other programs and is thread-safe. Workers are then threads,
    and the model keeps to its own `timeout`, as `RunContext.execute` does. Otherwise each worker
    is a process, which may crash or be ended without harm."""
    ordered: ClassVar[bool] = False
    """True if the outputs depend on the order of the parameters, and not on their names alone."""
    incidental: ClassVar[frozenset[str]] = frozenset({"timeout", "ranks", "threads", "launcher"})
    """The options that cannot change what the solver computes."""

    timeout: PositiveFloat | None = None
    """Seconds after which a run is ended, with every process that it started."""
    ranks: PositiveInt = 1
    """MPI processes per run."""
    threads: PositiveInt | None = None
    """Threads per process. By default `OMP_NUM_THREADS` is kept if it is set, and is 1 if not."""
    launcher: list[str] | str | None = None
    """What starts a parallel run: "mpiexec" (the default), "srun", or an argument list. The
    process count and hosts are added, unless it places `{ranks}` and `{hosts}` itself."""
    version: str | None = None
    """Stands for the solver's code in deciding whether stored runs still hold. Keep it over a
    harmless rebuild; change it after a change that Calibrum cannot see."""

    @abstractmethod
    def run(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        """One run: `{output name: array or Series}`.

        Any exception makes a failed run, but for `InputError`, which ends the study.
        """

    def setup(self) -> Any:
        """Do expensive work once per worker. Each run finds the result as `context.state`."""
        return None

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        """Raise `InputError` if the model cannot run with parameters of these names and shapes."""

    def output_names(self) -> list[str] | None:
        """The outputs, if they are known without a run."""
        return None

    def default_workers(self) -> int | None:
        """How many runs to make at a time, if this machine's cores do not decide it."""
        return None

    @property
    def vectorized(self) -> bool:
        """Whether `run_batch` works."""
        return False

    def run_batch(self, values: Values) -> Outputs:
        """Many runs at once: values (n, ...) to outputs (n, ...). A failed run's row is NaN."""
        raise NotImplementedError

    @property
    def uses_comm(self) -> bool:
        """Whether `run` is called on `ranks` processes at once, which share `context.comm`."""
        return False

    @property
    def in_memory(self) -> bool:
        """Whether it is a live Python object, so that its study keeps no folder unless asked to."""
        return False

    def derivatives(self) -> "Model | None":
        """A model of the same parameters that gives this one's derivatives, if there is one.

        Its output `<output>/<parameter>` has the output's shape, and then that of the parameter.
        """
        return None

    def identity(self) -> dict[str, Any]:
        """Everything that decides the outputs, by label. Stored runs hold while it is unchanged.

        A `Path`, alone or in a list or table, stands for its contents, and a function or class
        for its code.
        """
        parts = {name: value for name, value in self if name not in self.incidental}
        return parts if self.version else parts | {"code": type(self)}

    def reads_at_start(self, file: Path) -> bool:
        """Whether a run has no more need of this file of `identity` once it has started. If so, an
        edit during a campaign lets the runs in flight finish; if not, they are abandoned."""
        return False

    def reading(self) -> Any:
        """What decides how `read` works, apart from `identity`. If it changes, kept folders are
        read again."""
        return None

    def read(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        """The outputs of a finished run, from its folder."""
        raise RunFailed("this kind of model cannot read a finished run's folder")

    def read_patterns(self) -> list[str]:
        """Globs for the files that `read` needs. By default a successful run keeps only these."""
        return []
