"""A stage: one step of a study. It reads earlier findings, and has a budget of its own."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from calibrum import Findings, Stage, StageContext, Variant


class Scenario(Stage):
    """Runs draws from the posterior through a variant of the model, and averages an output."""

    needs_posterior: ClassVar[bool] = True

    draws: PositiveInt
    """How many draws to run. Every stage also takes a `budget`, which caps it over all calls."""
    output: str
    """The output to average."""
    variant: Variant = Variant()
    """What differs from the calibrated model, as in `{ set = { rate = 1600 } }`."""

    def run(self, context: StageContext) -> Findings:
        inputs = context.rng.permutation(context.posterior.inputs)[: self.draws]
        runs = context.evaluate.variant(self.variant).run(inputs)
        values = runs.output(self.output).values[runs.ok]
        error = values.std(axis=0) / np.sqrt(len(values))
        return Findings({"mean": values.mean(axis=0), "standard_error": error}, exact=True)
