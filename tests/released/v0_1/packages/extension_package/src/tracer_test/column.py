"""The solver."""

from collections.abc import Mapping

import numpy as np
from pydantic import PositiveFloat
from scipy.special import erfc, erfcx

from calibrum import Grid, InputError, Model, Outputs, RunContext, Series, Values


class SandColumn(Model):
    """The breakthrough of a tracer that enters at a constant concentration from time 0.

    The parameters are the pore `velocity` (m/h) and the `dispersivity` (m).
    """

    distance: PositiveFloat
    """From the inlet to the sensor, in metres."""
    times: Grid
    """When the concentration is reported, in hours after 0."""

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        if parameters != {"velocity": (), "dispersivity": ()}:
            raise InputError(f"expected velocity and dispersivity, found {list(parameters)}")

    def run(self, values: Values, context: RunContext) -> Outputs:
        times = self.times.points()
        travelled = values["velocity"] * times
        spread = 2 * np.sqrt(values["dispersivity"] * travelled)
        ahead, behind = (self.distance - travelled) / spread, (self.distance + travelled) / spread
        # erfcx keeps exp(distance / dispersivity) * erfc(behind) from overflowing.
        relative = (erfc(ahead) + np.exp(-(ahead**2)) * erfcx(behind)) / 2
        return {"concentration": Series(relative, along=times)}
