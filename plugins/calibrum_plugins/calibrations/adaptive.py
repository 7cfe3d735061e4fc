"""Checked adaptive calibration: the default when a budget is given."""

import numpy as np

from calibrum import Posterior, Problem
from calibrum_plugins.calibrations.budgeted import Budgeted


class Adaptive(Budgeted):
    """Emulates the model's outputs where the posterior lies, and stops as soon as that is checked."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        return self.refinement(problem, rng).posterior(self.sampler)
