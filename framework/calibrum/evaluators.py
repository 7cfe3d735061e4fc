"""The callable that a calibration gets: inputs (n, k) to predicted observations (n, m)."""

import numpy as np

from calibrum.arrays import Array
from calibrum.comparison import Comparison
from calibrum.contracts.model import Model
from calibrum.errors import InputError, RunFailed
from calibrum.prior import Prior
from calibrum.simulator import Runs, Simulator
from calibrum.stage import Findings
from calibrum.summary import describe_failures

_FAILURES_KEPT = 10_000


class Journalled:
    """Evaluates through the campaign, so every run is kept."""

    def __init__(self, simulator: Simulator, comparison: Comparison) -> None:
        self._simulator = simulator
        self._comparison = comparison
        self._matched = False

    def __call__(self, inputs: Array) -> Array:
        return self._predict(self._simulator.run(inputs))

    def recall(self) -> tuple[Array, Array]:
        """Inputs and predictions of the warm-start runs."""
        runs = self._simulator.known()
        return runs.points, self._predict(runs)

    def findings(self) -> Findings:
        """Nothing: the simulator itself accounts for journalled runs."""
        return Findings()

    def _predict(self, runs: Runs) -> Array:
        predicted = np.full((len(runs.points), len(self._comparison.likelihood.observed)), np.nan)
        mismatch = None
        for row in np.flatnonzero(runs.ok):
            try:
                predicted[row] = self._comparison.predict_run(runs.records[row].outputs())
                self._matched = True
            except RunFailed as error:
                self._simulator.reject(runs.records[row], str(error))
                mismatch = error
        if mismatch and not self._matched:
            raise InputError(f"no run can be compared with the measurements: {mismatch}")
        return predicted


class InProcess:
    """Calls a vectorised function directly. Only the points where it fails are kept."""

    def __init__(self, model: Model, prior: Prior, comparison: Comparison) -> None:
        self._model = model
        self._prior = prior
        self._comparison = comparison
        self._calls = 0
        self._failures = 0
        self._failed = np.empty((0, prior.dimension))

    def __call__(self, inputs: Array) -> Array:
        outputs = self._model.run_batch(self._prior.values(inputs))
        try:
            predicted = self._comparison.predict(outputs)
        except RunFailed as error:
            raise InputError(str(error)) from None
        failed = ~np.isfinite(predicted).all(axis=1)
        self._calls += len(inputs)
        if failed.any():
            predicted[failed] = np.nan
            self._failures += int(failed.sum())
            self._failed = np.concatenate([self._failed, inputs[failed]])[-_FAILURES_KEPT:]
        return predicted

    def findings(self) -> Findings:
        """The count of evaluations so far, and where the latest failures were."""
        runs = {"total": self._calls, "new": self._calls, "failed": self._failures}
        if not self._failures:
            return Findings({"runs": runs})
        values = self._prior.values(self._failed)
        failures = describe_failures({"an output is not finite": self._failures}, values)
        return Findings({"runs": runs, "failures": failures}, {"failed_points": values})
