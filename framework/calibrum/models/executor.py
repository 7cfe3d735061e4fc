"""The contract of a place where runs are carried out."""

from abc import abstractmethod
from concurrent import futures
from pathlib import Path
from typing import ClassVar

from pydantic import PositiveInt

from calibrum.loading.options import Plugin
from calibrum.models.model import Model


class Executor(Plugin):
    """Opens a `concurrent.futures.Executor` whose workers can see the study's folders."""

    role: ClassVar[str] = "executor"

    workers: PositiveInt = 64
    """The most runs that are submitted at a time, unless `[campaign]` sets `workers`."""

    @abstractmethod
    def start(self, model: Model, scratch: Path) -> futures.Executor:
        """Open an executor that gives each call the model's `ranks` and `threads`.

        `scratch` is a shared folder for its own files. A future that ends with an exception is an
        interrupted run, and is repeated; a `CalibrumError` ends the study. The campaign finishes
        with `shutdown(cancel_futures=True)`, which should end the calls in flight.
        """
