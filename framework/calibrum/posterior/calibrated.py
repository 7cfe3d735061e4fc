"""A finished calibration, as later stages see it. Nothing here makes a solver run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Series
from calibrum.errors import BudgetSpent, CalibrumError
from calibrum.numerics.bands import thin
from calibrum.numerics.batching import batches
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.posterior.problem import Posterior, Problem

_MOST_DRAWS = 2000
"""So many draws place a 5% quantile to about 0.05 sds."""


@dataclass(frozen=True)
class Calibrated:
    """A posterior with its problem, whose likelihood is the one that was sampled."""

    problem: Problem
    posterior: Posterior
    outputs: PosteriorOutputs
    """Every output of the model, at some of the draws."""
    unreduced: tuple[Array, Array] | None = None
    """After a reducer: points (n, d) inside the posterior, and all their predictions (n, m)."""

    @property
    def draws(self) -> Array:
        """Equally weighted draws, (n, d)."""
        return self.posterior.chains.flat

    @property
    def inputs(self) -> Array:
        """The part (n, k) of the draws that the model receives."""
        return self.problem.inputs_of(self.draws)

    @cached_property
    def predictions(self) -> tuple[Array, Array]:
        """Some draws (n, d) in random order, and their predicted observations (n, m)."""
        width = len(self.problem.likelihood.observed)
        points = thin(self.draws, width, _MOST_DRAWS, np.random.default_rng(0))
        predicted = np.empty((len(points), width))
        for rows in batches(len(points), width):
            predicted[rows] = self.predict(self.problem.inputs_of(points[rows]))
        if not (usable := np.isfinite(predicted).all(axis=1)).any():
            raise CalibrumError("no prediction is finite at the posterior's draws")
        return (points, predicted) if usable.all() else (points[usable], predicted[usable])

    def predict(self, inputs: Array) -> Array:
        """The predicted observations (n, m) at draws: the solver's own, if it ran there."""
        try:
            return self._own(inputs)
        except BudgetSpent:
            return self.predict_near(inputs)

    @cached_property
    def predict_near(self) -> Callable[[Array], Array]:
        """Like `predict`, but one smooth function of any inputs in and near the posterior."""
        try:
            self._own(np.nextafter(self.problem.inputs_of(self.draws[:1]), np.inf))
        except BudgetSpent:
            emulator = self.outputs.emulator
            values = self.problem.evaluate.of_runs(emulator.nearest)
            emulation = emulator.emulate(values, "the observations")
            if doubt := emulation.doubt():
                raise CalibrumError(doubt) from None
            return emulation.surrogate.predict
        return self._own

    def compared_output(self, table: str) -> Series:
        """What a table is compared with, on the output's own coordinates, at `outputs.draws`."""
        comparison = self.problem.evaluate.comparison
        name = comparison.observations[table].output or table
        if (emulation := self.outputs.emulation(name)) and (doubt := emulation.doubt()):
            raise CalibrumError(doubt)
        return comparison.selected(table, self.outputs.output(name))

    def _own(self, inputs: Array) -> Array:
        return (self.posterior.predict or self.problem.evaluate)(inputs)
