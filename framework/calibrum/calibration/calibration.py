"""The contract of a calibration strategy."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

from calibrum.loading.options import Plugin
from calibrum.observations.reducer import Reducer
from calibrum.posterior.problem import Posterior, Problem
from calibrum.stages.stage import Stage


class Calibration(Plugin):
    """Spends solver runs on a posterior."""

    role: ClassVar[str] = "calibration"
    samples_model: ClassVar[bool] = False
    """Whether it samples on the model itself. Stored runs are then of no use to it, so it gets no
    `Problem.known`, and a vectorised function is called with no journal."""

    failures: Literal["unknown", "impossible"] = "unknown"
    """What a failed run means: nothing about the posterior, or that the point is ruled out."""
    reducer: Reducer | None = None
    """Reduces all the observations together."""
    budget: PositiveInt | None = None
    """The most solver runs that it may make, over all calls."""
    statistics: list[Stage] | None = None
    """The stages that describe the posterior, with no solver run. By default `shrinkage`, `fit`,
    `map`, `model-error` and `predictive`."""

    @abstractmethod
    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        """Find the posterior. The same problem and state of `rng` must ask for the same runs.

        Sample `problem.likelihood.tuned(...)`: some noise models fit part of themselves there.
        """
