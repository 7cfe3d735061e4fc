"""An executor: any `concurrent.futures.Executor` whose workers can see the study's folders."""

import multiprocessing
import os
from concurrent import futures
from pathlib import Path

from pydantic import Field, PositiveInt

from calibrum import Executor, Model


class Background(Executor):
    """Runs on this machine at a low priority, so that other work comes first."""

    workers: PositiveInt = 2
    """How many runs are made at a time."""
    niceness: int = Field(default=10, ge=0, le=19)
    """How far the priority is lowered."""

    def start(self, model: Model, scratch: Path) -> futures.Executor:
        # A fork would copy the coordinator's threads and MPI state in mid-use.
        fresh = multiprocessing.get_context("spawn")
        return futures.ProcessPoolExecutor(self.workers, fresh, os.nice, (self.niceness,))
