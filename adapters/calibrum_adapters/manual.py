"""A solver that the user runs."""

from collections.abc import Mapping
from typing import Any, ClassVar

from calibrum import CalibrumError, Model, RunContext, Values


class Manual(Model):
    """Starts nothing. `calibrum export` lists the points, and `calibrum import` takes the runs."""

    external: ClassVar[bool] = True

    outputs: list[str] | None = None
    """The outputs to take from an imported table. By default, every column but the parameters."""

    def run(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        raise CalibrumError(
            "the study needs runs that its journal lacks. List them with `calibrum export STUDY "
            "points.csv`, run the solver, and add them with `calibrum import STUDY runs.csv`"
        )

    def output_names(self) -> list[str] | None:
        return self.outputs

    def identity(self) -> dict[str, Any]:
        return {"version": self.version}
