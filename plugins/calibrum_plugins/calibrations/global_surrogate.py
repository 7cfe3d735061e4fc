"""Calibration on one surrogate of the whole prior."""

import numpy as np
from pydantic import Field

from calibrum import Posterior, Problem, Surrogate
from calibrum_plugins.calibrations.budgeted import Budgeted
from calibrum_plugins.calibrations.emulation.audit import audited_posterior, check_runs
from calibrum_plugins.surrogates.gaussian_process import GaussianProcess


class Global(Budgeted):
    """Spreads about three quarters of the budget over the prior at once, then checks the result.

    It suits a wide cluster and weak data. A narrow posterior needs `adaptive`.
    """

    surrogate: Surrogate = Field(default_factory=GaussianProcess)
    """Fitted to the runs over the prior."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        refinement = self.refinement(problem, rng)
        ledger = refinement.ledger
        reserve = min(max(2 * check_runs(problem), self.budget // 4), self.budget // 2)
        ledger.cover_prior(max(2, self.budget - reserve), rng)
        problem.progress("fitting the surrogate")
        ok = ledger.ok & np.isfinite(problem.inputs.log_density(ledger.inputs))
        fitted = self.surrogate.fit(problem.inputs, ledger.inputs[ok], ledger.predicted[ok])
        return audited_posterior(refinement, fitted, self.sampler)
