"""A calibration: it spends solver runs on a posterior, and says when to doubt the answer.

Calibrum journals the runs, resumes by replay, and checks the draws' effective size.
"""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from calibrum import Calibration, CalibrumError, Chains, Posterior, Problem

_CHAINS = 4


class Rejection(Calibration):
    """Runs draws from the prior, and keeps each with a chance in proportion to its likelihood."""

    samples_model: ClassVar[bool] = True

    budget: PositiveInt
    """How many solver runs to make."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        likelihood = problem.likelihood.tuned(
            lambda points: problem.evaluate(problem.inputs_of(points)), rng
        )
        points = problem.prior.sample(self.budget, rng)
        predicted = problem.evaluate(problem.inputs_of(points))
        failed = np.isnan(predicted).any(axis=1)
        fit = np.where(failed, -np.inf, likelihood(predicted, points))
        kept = points[fit + rng.exponential(size=len(fit)) > fit.max()]
        if len(kept) < 4 * _CHAINS:
            raise CalibrumError(f"only {len(kept)} draws were kept; raise the budget")
        doubts = []
        if failed.any() and self.failures == "unknown":
            doubts.append(f"{failed.sum()} runs failed, and the posterior there is unknown.")
        draws = kept[len(kept) % _CHAINS :].reshape(_CHAINS, -1, problem.prior.dimension)
        return Posterior(Chains(draws), problem.evaluate, exact=True, doubts=tuple(doubts))
