"""Sample the posterior on the model itself."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from calibrum import Array, Calibration, InputError, Posterior, Problem, Sampler, batches
from calibrum_plugins.samplers.auto import Auto

_MOST_VALUES = 10_000_000
"""The most predicted values that are held at once."""


class Direct(Calibration):
    """Runs the model at every step of the sampler: tens of thousands of runs, and no budget."""

    samples_model: ClassVar[bool] = True

    sampler: Sampler = Field(default_factory=Auto)
    """Draws from the posterior."""

    @model_validator(mode="after")
    def _has_no_budget(self) -> Self:
        if self.budget:
            raise InputError(
                "direct sampling cannot keep to a budget; leave out `kind`, or `budget`"
            )
        return self

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        calls = 0

        def predict(points: Array) -> Array:
            nonlocal calls
            predicted = problem.evaluate(problem.inputs_of(points))
            calls += len(points)
            problem.progress(f"sampling on the model: {calls:,} evaluations")
            return predicted

        likelihood = problem.likelihood.tuned(predict, rng)

        def log_likelihood(points: Array) -> Array:
            parts = [
                points[rows]
                for rows in batches(len(points), len(likelihood.observed), _MOST_VALUES)
            ]
            return np.concatenate([likelihood(predict(part), part) for part in parts or [points]])

        return Posterior(self.sampler.sample(problem.prior, log_likelihood, rng), exact=True)
