"""The model's outputs under the posterior, observed or not, at the cost of no solver run."""

from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Outputs, Series
from calibrum.evaluation.runs import missing_output
from calibrum.numerics.bands import thin
from calibrum.posterior.emulation import Emulation, LocalEmulator
from calibrum.posterior.problem import Problem
from calibrum.surrogates.surrogate import Surrogate

_MOST_DRAWS = 4000
"""So many draws place a 5% quantile to about 0.03 sds."""


class PosteriorOutputs:
    """Outputs at some of the posterior's draws.

    They come from the model itself if the calibration ran it at those draws, or called it as a
    vectorised function. Otherwise each is emulated from the runs in and near the posterior.
    """

    def __init__(
        self, problem: Problem, draws: Array, surrogate: Surrogate | None, rng: np.random.Generator
    ) -> None:
        self._evaluate = evaluate = problem.evaluate
        runs = evaluate.runs[evaluate.runs.ok]
        first = self._call(problem.inputs_of(draws[:1])) if evaluate.direct else runs[:1].outputs()
        self.names = list(first)
        """The model's outputs."""
        width = sum(series.values.size for series in first.values())
        self.draws = thin(draws, width, _MOST_DRAWS, rng)
        """The draws (n, d), in random order. There are fewer when the outputs are large."""
        self.inputs = problem.inputs_of(self.draws)
        self.exact = evaluate.direct or bool(evaluate.usage.holds(self.inputs).all())
        """Whether the outputs come from the model itself."""
        self.emulator = LocalEmulator(surrogate, problem.inputs, runs, self.inputs)
        self._emulations: dict[str, Emulation] = {}

    def output(self, name: str) -> Series:
        """One output, with values (n, ...) at `draws`. Raises `InputError` if it cannot be had."""
        series = self._known(name)
        if not (emulation := self.emulation(name)):
            return series
        values = emulation.surrogate.predict(self.inputs)
        return Series(values.reshape(-1, *series.values.shape[1:]), series.along)

    def emulation(self, name: str) -> Emulation | None:
        """The surrogate behind an output, with its check; None if the output is exact."""
        if not self.exact and name not in self._emulations:
            values = self._known(name).values
            flat = values.reshape(len(values), -1)
            self._emulations[name] = self.emulator.emulate(flat, f"output '{name}'")
        return self._emulations.get(name)

    def _known(self, name: str) -> Series:
        if name not in self._stacked:
            raise missing_output(name, self.names)
        return self._stacked[name]

    @cached_property
    def _stacked(self) -> Outputs:
        """The outputs at the draws if they are exact, and otherwise at the nearest runs."""
        if self._evaluate.direct:
            return self._call(self.inputs)
        return (self._evaluate.run(self.inputs) if self.exact else self.emulator.nearest).outputs()

    def _call(self, inputs: Array) -> Outputs:
        return self._evaluate.model.run_batch(self._evaluate.prior.values(inputs))
