"""Sample the posterior on the model itself."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from calibrum import Array, Calibration, Posterior, Problem, Sampler
from calibrum_plugins.calibrations.failures import doubts_about_failures
from calibrum_plugins.samplers.auto import Auto

_MOST_VALUES = 10_000_000
"""The most predicted values that are held at once."""


class Direct(Calibration):
    """Runs the model at every step of the sampler: tens of thousands of runs, and no surrogate."""

    samples_model: ClassVar[bool] = True

    sampler: Sampler = Field(default_factory=Auto)
    """Draws from the posterior."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        failed = [np.empty((0, problem.inputs.dimension))]
        calls = 0

        def predict(points: Array) -> Array:
            nonlocal calls
            inputs = problem.inputs_of(points)
            predicted = problem.evaluate(inputs)
            failed.append(inputs[np.isnan(predicted[:, 0])])
            calls += len(points)
            problem.progress(f"sampling on the model: {calls:,} evaluations")
            return predicted

        likelihood = problem.likelihood.tuned(predict, rng)
        rows = max(1, _MOST_VALUES // len(likelihood.observed))

        def log_likelihood(points: Array) -> Array:
            parts = np.split(points, range(rows, len(points), rows))
            return np.concatenate([likelihood(predict(part), part) for part in parts])

        chains = self.sampler.sample(problem.prior, log_likelihood, rng)
        doubts: tuple[str, ...] = ()
        if self.failures == "unknown":
            draws = problem.inputs_of(chains.flat)
            doubts = doubts_about_failures(problem.inputs, np.concatenate(failed), draws)
        return Posterior(chains, problem.evaluate, exact=True, doubts=doubts)
