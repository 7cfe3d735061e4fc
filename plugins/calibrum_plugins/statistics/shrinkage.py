"""How much the data have narrowed each parameter."""

from typing import ClassVar

import numpy as np

from calibrum import Findings, Stage, StageContext

_LEVELS = [0.05, 0.95]
_PRIOR_DRAWS = 2000
"""Under constraints, so many draws give the prior's width to a few percent."""


class Shrinkage(Stage):
    """1 - posterior width / prior width, of the central 90%, in logarithms under a log prior."""

    needs_posterior: ClassVar[bool] = True

    def run(self, context: StageContext) -> Findings:
        prior = context.posterior.problem.prior
        before = prior.quantiles(_LEVELS)
        if prior.dependence.constraints:
            before = np.quantile(prior.sample(_PRIOR_DRAWS, context.rng), _LEVELS, axis=0)
        after = np.quantile(context.posterior.draws, _LEVELS, axis=0)
        ratio = np.ptp(prior.to_scaled(after), axis=0) / np.ptp(prior.to_scaled(before), axis=0)
        return Findings({"shrinkage": dict(zip(prior.names, 1 - ratio, strict=True))}, exact=True)
