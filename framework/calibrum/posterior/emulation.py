"""Emulate values where a posterior lies, from the runs that its calibration left behind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import CalibrumError
from calibrum.evaluation.checks import Check, Limits
from calibrum.evaluation.region import Region
from calibrum.evaluation.runs import Runs
from calibrum.priors.prior import Prior
from calibrum.surrogates.fitted import FittedSurrogate
from calibrum.surrogates.surrogate import Surrogate

_MOST_RUNS = 400
"""A Gaussian process of so many runs is fitted in about a second."""
_RUNS_PER_INPUT = 4
"""The first fit has this many runs for each input, enough to tune a length for each."""
_DRAWS_FOR_SD = 200
"""So many draws give a posterior sd to 5%."""


@dataclass(frozen=True)
class Emulation:
    """A surrogate, with its leave-one-out error over the runs inside the posterior."""

    surrogate: FittedSurrogate
    error: Array
    """The root mean square error of each value, (m,)."""
    check: Check
    """That error, as a share of the posterior sd."""

    def doubt(self) -> str | None:
        """Why it cannot be trusted, if it cannot."""
        if self.check.passed:
            return None
        if np.isinf(self.check.error):
            return f"{self.check.of} cannot be checked, with so few runs inside the posterior"
        return f"{self.check.of} errs on held-out runs by {self.check.error:.2g} posterior sds"


@dataclass(frozen=True)
class LocalEmulator:
    """Learns any function of the successful `runs` from those in and near the draws (n, k)."""

    surrogate: Surrogate | None
    prior: Prior
    runs: Runs
    draws: Array

    @property
    def nearest(self) -> Runs:
        """The runs to learn from, the nearest first. There are never more runs than draws."""
        return self.runs[self._order[0][: min(_MOST_RUNS, len(self.draws))]]

    def emulate(self, values: Array, name: str) -> Emulation:
        """Learn values (n, m) of the `nearest` runs, taking in more until the error is small."""
        points, inside = self.nearest.points, min(self._order[1], len(values))
        if not self.surrogate:
            raise CalibrumError(f"no package offers a default surrogate, to emulate {name}")
        if len(points) <= self.prior.dimension + 1:
            raise CalibrumError(f"{len(points)} runs are too few to emulate {name}")
        count, tried = max(inside, _RUNS_PER_INPUT * (self.prior.dimension + 1)), []
        while True:
            fitted = self.surrogate.fit(self.prior, points[:count], values[:count])
            tried.append(self._checked(fitted, points[:inside], values[:count], name))
            if tried[-1].check.error <= Limits.SURROGATE or count >= len(points):
                return min(tried, key=lambda emulation: emulation.check.error)
            count *= 2

    @cached_property
    def _order(self) -> tuple[Array, int]:
        return Region(self.prior, self.draws).nearest(self.runs.points)

    def _checked(
        self, fitted: FittedSurrogate, inside: Array, values: Array, name: str
    ) -> Emulation:
        squares, ratio = np.full(values.shape[1], np.nan), np.inf
        if len(inside) >= Limits.CHECK_RUNS:
            squares = np.mean((fitted.predictor.held_out() - values)[: len(inside)] ** 2, axis=0)
            rounding = (1e-10 * np.abs(values).max(axis=0)) ** 2 + np.finfo(float).tiny
            variances = fitted.predict(self.draws[:_DRAWS_FOR_SD]).var(axis=0) + rounding
            separate = len(squares) <= Limits.SEPARATE_VALUES
            ratio = max(squares / variances) if separate else squares.sum() / variances.sum()
        check = Check(inside, np.sqrt(ratio), Limits.PREDICTION, f"the surrogate of {name}")
        return Emulation(fitted, np.sqrt(squares), check)
