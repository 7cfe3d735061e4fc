"""The options that every calibration with a budget of solver runs shares."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from calibrum import Calibration, InputError, Problem, Sampler
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.refinement import Refinement
from calibrum_plugins.samplers.auto import Auto


class Budgeted(Calibration):
    """A calibration that samples a surrogate, and pays for solver runs from a budget."""

    budget: int = Field(ge=2)
    """The most solver runs over all calls, checks included. Raise it and run again to continue."""
    batch: PositiveInt | None = None
    """Runs in each round: one for each input by default. Set it to the slots of a cluster."""
    sampler: Sampler = Field(default_factory=Auto)
    """Draws the final chains."""

    @model_validator(mode="after")
    def _room_for_a_round(self) -> Self:
        if (self.batch or 0) > self.budget:
            raise InputError(
                f"a batch of {self.batch:,} exceeds the budget of {self.budget:,}, which must pay "
                "for several rounds"
            )
        return self

    def refinement(self, problem: Problem, rng: np.random.Generator) -> Refinement:
        """A new ledger of this budget, with the machinery that fits and checks an emulator."""
        ledger = Ledger(problem, self.budget)
        return Refinement(ledger, self.batch, self.failures == "impossible", rng)
