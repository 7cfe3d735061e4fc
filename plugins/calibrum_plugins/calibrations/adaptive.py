"""Checked adaptive calibration: the default when a budget is given."""

import numpy as np

from calibrum import Posterior, Problem, Region, Surrogate
from calibrum_plugins.calibrations.budgeted import Budgeted
from calibrum_plugins.calibrations.emulation.audit import audited_posterior, check_runs
from calibrum_plugins.calibrations.emulation.refinement import Refinement
from calibrum_plugins.calibrations.local_prior import local_prior
from calibrum_plugins.surrogates.gaussian_process import GaussianProcess


class Adaptive(Budgeted):
    """Emulates the outputs where the posterior lies, and stops as soon as that is checked."""

    surrogate: Surrogate | None = None
    """A surrogate to sample in place of the built-in Gaussian process, which still picks the runs.

    It is fitted to the runs near the posterior, and costs further runs to check.
    """

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        refinement = self.refinement(problem, rng)
        if self.surrogate is None or self.surrogate == GaussianProcess():
            return refinement.posterior(self.sampler)
        refinement.refine()
        while True:
            posterior = self._sample_on(self.surrogate, refinement)
            if not posterior.doubts or refinement.ledger.left < check_runs(problem):
                return posterior

    def _sample_on(self, surrogate: Surrogate, refinement: Refinement) -> Posterior:
        """Add runs at the posterior, half as many as lie there already; then fit and check."""
        ledger, problem, current = refinement.ledger, refinement.problem, refinement.fit()
        checks = check_runs(problem)
        region = Region(problem.inputs, current.inputs)
        near = region.reaches(ledger.inputs).sum()
        count = max(0, min(max(checks, near // 2), ledger.left - checks))
        ledger.run(problem.inputs_of(current.least_known(current.draws, count)))
        near = ledger.ok & region.reaches(ledger.inputs)
        rows = near if near.sum() >= checks else ledger.ok
        prior = local_prior(problem.inputs, ledger.inputs[rows])
        fitted = surrogate.fit(prior, ledger.inputs[rows], ledger.predicted[rows])
        return audited_posterior(refinement, fitted, self.sampler)
