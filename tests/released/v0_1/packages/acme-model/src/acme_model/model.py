"""A forward model: parameter values in, named outputs out."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from calibrum import InputError, Model, Outputs, RunContext, RunFailed, Series, Values


class Reservoir(Model):
    """The level of a reservoir that starts at `height` and drains at `rate` times its level."""

    times: list[float] = Field(min_length=1)
    """When the level is reported."""

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        if parameters != {"height": (), "rate": ()}:
            raise InputError(f"expected the parameters height and rate, found {list(parameters)}")

    def output_names(self) -> list[str]:
        return ["level"]

    def run(self, values: Values, context: RunContext) -> Outputs:
        # To drive a program instead, write its input in `context.folder`, call
        # `context.execute(["solver", "input.txt"])`, and read its output.
        if values["rate"] < 0:
            raise RunFailed("a reservoir cannot drain at a negative rate")
        level = values["height"] * np.exp(-values["rate"] * np.array(self.times))
        return {"level": Series(level, along=self.times)}
