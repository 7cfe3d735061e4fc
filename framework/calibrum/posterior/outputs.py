"""The model's outputs under the posterior, observed or not, at the cost of no solver run."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Outputs, Series, Tree
from calibrum.errors import CalibrumError, InputError, suggest
from calibrum.evaluation.evaluator import Runs, Simulator, same_layout
from calibrum.models.model import Model
from calibrum.numerics.bands import band, thin
from calibrum.numerics.batching import batches
from calibrum.posterior.emulation import SHORT, Emulation, emulate, nearest_runs
from calibrum.stages.findings import Findings

_MOST_DRAWS = 4000
_LARGEST_ERROR = 0.25
"""The tolerable held-out error, as a share of the output's posterior sd."""


class PosteriorOutputs:
    """Outputs at some of the posterior's draws.

    They come from the model if the calibration sampled on it: from the journal if the draws were
    run, and from the vectorised `model` if there are no `runs`. Otherwise each output is emulated
    from the runs in and near the posterior.
    """

    def __init__(
        self,
        simulator: Simulator,
        runs: Runs | None,
        points: Array,
        rng: np.random.Generator,
        model: Model | None = None,
    ) -> None:
        self._prior, self._model = simulator.prior, model
        self._records = []
        self._run_points = points[:0]
        if runs and runs.ok.any():
            self._records = [record for record in runs.records if record.status == "ok"]
            self._run_points = runs.points[runs.ok]
        first = self._records[0].outputs() if self._records else self._call_model(points[:1])
        self._width = sum(series.values.size for series in first.values())
        self.names = list(first)
        """The model's outputs."""
        self.points = thin(points, self._width, _MOST_DRAWS, rng)
        """The draws (n, k) of the model's inputs. There are fewer when the outputs are large."""
        index = {point.tobytes(): row for row, point in enumerate(self._run_points)}
        self._rows = np.array([index.get(point.tobytes(), -1) for point in self.points])
        self.exact = not self._records or bool(self._rows.min() >= 0)
        """Whether the outputs come from the model itself."""
        if not self.exact:
            self._rows, self._inside = nearest_runs(self._prior, self._run_points, self.points)
        self._emulations: dict[str, Emulation] = {}

    def outputs(self, name: str) -> Series:
        """One output, with values (n, ...) at `points`. Raises `InputError` if it cannot be had."""
        series = self._known(name)
        if self.exact:
            return series
        values = self._emulation(name).surrogate.predict(self.points)
        return Series(values.reshape(-1, *series.values.shape[1:]), series.along)

    def doubts(self, name: str) -> tuple[str, ...]:
        """Why statistics of an output cannot be trusted, if they cannot."""
        error = 0.0 if self.exact else self._emulation(name).relative_error
        if error <= _LARGEST_ERROR:
            return ()
        fault = (
            f"errs on held-out runs by {error:.2g} times the output's posterior sd"
            if np.isfinite(error)
            else "cannot be checked, with so few runs inside the posterior"
        )
        return (
            f"The surrogate of output '{name}' {fault}. To have it from the solver itself, "
            'calibrate with kind = "delayed-acceptance".',
        )

    def findings(self) -> Findings:
        """The bands of every output, in `predictive`; a note for each that has to be left out."""
        summary, arrays, notes = {}, {}, []
        for name in self.names:
            try:
                summary[name], arrays[name] = self._describe(name)
            except (CalibrumError, ValueError) as error:
                reason = str(error).rstrip(".")
                notes.append(f"No predictive band: {reason[:1].lower()}{reason[1:]}.")
        return Findings({"predictive": summary, "notes": notes}, {"predictive": arrays})

    def _describe(self, name: str) -> tuple[Tree, Tree]:
        for doubt in self.doubts(name):
            raise CalibrumError(doubt)
        series = self.outputs(name)
        if not np.isfinite(series.values).all():
            raise CalibrumError(f"output '{name}' is not finite at some of the posterior's draws")
        statistics = band(series.values)
        summary: Tree = {"draws": len(self.points), "exact": self.exact}
        arrays = {**statistics, "along": series.along}
        if not self.exact:
            summary["relative_error"] = self._emulation(name).relative_error
            arrays["error"] = self._emulation(name).error.reshape(series.values.shape[1:])
        return summary | (statistics if series.values[0].size <= SHORT else {}), arrays

    def _emulation(self, name: str) -> Emulation:
        if name not in self._emulations:
            values = self._known(name).values.reshape(len(self._rows), -1)
            points = self._run_points[self._rows]
            self._emulations[name] = emulate(self._prior, points, values, self._inside, self.points)
        return self._emulations[name]

    def _known(self, name: str) -> Series:
        """An output at `points` if it is exact, and otherwise at the nearest runs."""
        if name not in self.names:
            raise InputError(f"the model has no output '{name}'; {suggest(name, self.names)}")
        if name not in self._stacked:
            raise InputError(
                f"output '{name}' differs in length or coordinates from run to run; resample it "
                "with `at = { start = ..., stop = ..., count = ... }`"
            )
        return self._stacked[name]

    @cached_property
    def _stacked(self) -> Outputs:
        if not self._records:
            parts = batches(len(self.points), self._width)
            return _stack((self._call_model(self.points[rows]) for rows in parts), len(self.points))
        runs = (self._records[row].outputs() for row in self._rows)
        singles = ({n: Series(s.values[None], s.along) for n, s in run.items()} for run in runs)
        return _stack(singles, len(self._rows))

    def _call_model(self, points: Array) -> Outputs:
        model = self._model
        return model.run_batch(self._prior.values(points)) if model and model.vectorized else {}


def _stack(parts: Iterable[Outputs], count: int) -> Outputs:
    """Join batches, `count` runs in all, in one pass. Drop an output whose layout varies."""
    stacked: Outputs = {}
    start = 0
    for part in parts:
        if not start:
            stacked = {
                name: Series(np.empty((count, *series.values.shape[1:])), series.along)
                for name, series in part.items()
            }
        stop = start + len(next(iter(part.values())).values)
        for name, whole in list(stacked.items()):
            place = Series(whole.values[start:stop], whole.along)
            if name in part and same_layout(part[name], place):
                place.values[:] = part[name].values
            else:
                del stacked[name]
        start = stop
    return stacked
