"""A calibration: it spends solver runs on a posterior, and shows why to trust it.

Calibrum journals the runs, resumes by replay, keeps to the budget, and judges failed runs and the
draws' effective size. An approximate method returns a `check` in place of `exact`.
"""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from calibrum import Calibration, Draws, Posterior, Problem


class Importance(Calibration):
    """Runs draws from the prior, and weighs each by its likelihood."""

    samples_model: ClassVar[bool] = True

    draws: PositiveInt
    """How many draws to run. A calibration also takes a `budget`, which caps it over all calls."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        likelihood = problem.likelihood.tuned(
            lambda points: problem.evaluate(problem.inputs_of(points)), rng
        )
        points = problem.prior.sample(self.draws, rng)
        fit = likelihood(problem.evaluate(problem.inputs_of(points)), points)
        return Posterior(Draws(points, np.nan_to_num(np.exp(fit - np.nanmax(fit)))), exact=True)
