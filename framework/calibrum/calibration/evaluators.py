"""The callable that a calibration gets: inputs (n, k) to predicted observations (n, m)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from calibrum.arrays import Array
from calibrum.calibration.feature_tables import Absences
from calibrum.errors import InputError, RunFailed
from calibrum.evaluation.evaluator import Runs, Simulator
from calibrum.models.model import Model
from calibrum.numerics.batching import batches
from calibrum.observations.comparison import Comparison
from calibrum.priors.prior import Prior
from calibrum.results.summary import describe_failures
from calibrum.stages.findings import Findings

Reduce: TypeAlias = Callable[[Array], Array]
"""Applied to predictions a few at a time, so that a large batch is never held in full."""

_FAILURES_KEPT = 10_000


class Journalled:
    """Evaluates through the campaign, so every run is kept."""

    def __init__(self, simulator: Simulator, comparison: Comparison) -> None:
        self._simulator = simulator
        self._comparison = comparison
        self._matched: set[int] = set()
        self.absences = Absences(comparison.features, comparison.likelihood)

    def __call__(self, inputs: Array, reduce: Reduce = np.asarray) -> Array:
        return self.predict(self._simulator.run(inputs), reduce)

    def recall(self, inputs: Array) -> Array:
        """The full predictions at points of `Simulator.runs`, with no word to the campaign."""
        runs = self._simulator.runs()
        records = dict(zip(map(bytes, runs.points), runs.records, strict=True))
        return self.predict(Runs(inputs, [records[bytes(point)] for point in inputs]))

    def predict(self, runs: Runs, reduce: Reduce = np.asarray) -> Array:
        """The predictions of runs that have been made. A failed row is NaN."""
        width = reduce(self._comparison.likelihood.observed[None]).shape[1]
        predicted = np.full((len(runs.points), width), np.nan)
        mismatch = None
        for row in np.flatnonzero(runs.ok):
            record = runs.records[row]
            absences = None if id(record) in self._matched else self.absences
            try:
                full = self._comparison.predict_run(record.outputs(), absences)
            except RunFailed as error:
                self._simulator.reject(record, str(error))
                mismatch = error
            else:
                predicted[row] = reduce(full[None])[0]
                self._matched.add(id(record))
        if mismatch and not self._matched:
            raise InputError(f"no run can be compared with the measurements: {mismatch}")
        return predicted

    def findings(self) -> Findings:
        """Nothing: the simulator itself accounts for journalled runs."""
        return Findings()


class InProcess:
    """Calls a vectorised function directly. Only the points where it fails are kept."""

    def __init__(self, model: Model, prior: Prior, comparison: Comparison) -> None:
        self._model = model
        self._prior = prior
        self._comparison = comparison
        self._calls = 0
        self._failures = 0
        self._failed = np.empty((0, prior.dimension))
        self.absences = Absences(comparison.features, comparison.likelihood)

    def __call__(self, inputs: Array, reduce: Reduce = np.asarray) -> Array:
        sizes = [len(rows.measured) for rows in self._comparison.rows.values()]
        parts = batches(len(inputs), sum(sizes)) or [slice(None)]
        return np.concatenate([reduce(self._predict(inputs[rows])) for rows in parts])

    def recall(self, inputs: Array) -> Array:
        """The full predictions at any points."""
        return self(inputs)

    def findings(self) -> Findings:
        """The count of evaluations so far, and where the latest failures were."""
        runs = {"total": self._calls, "new": self._calls, "failed": self._failures}
        if not self._failures:
            return Findings({"runs": runs})
        values = self._prior.values(self._failed)
        failures = describe_failures({"an output is not finite": self._failures}, values)
        return Findings({"runs": runs, "failures": failures}, {"failed_points": values})

    def _predict(self, inputs: Array) -> Array:
        outputs = self._model.run_batch(self._prior.values(inputs))
        try:
            predicted = self._comparison.predict(outputs, self.absences)
        except RunFailed as error:
            raise InputError(str(error)) from None
        failed = ~np.isfinite(predicted).all(axis=1)
        self._calls += len(inputs)
        if failed.any():
            predicted[failed] = np.nan
            self._failures += int(failed.sum())
            self._failed = np.concatenate([self._failed, inputs[failed]])[-_FAILURES_KEPT:]
        return predicted
