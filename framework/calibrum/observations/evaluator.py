"""The evaluator that a calibration gets: inputs (n, k) to predicted observations (n, m)."""

from collections.abc import Callable

import numpy as np

from calibrum.arrays import Array, Outputs, Series
from calibrum.errors import InputError, RunFailed
from calibrum.evaluation.evaluator import Evaluator
from calibrum.evaluation.runs import Runs
from calibrum.journal.record import Record
from calibrum.numerics.batching import batches
from calibrum.observations.comparison import Comparison
from calibrum.observations.feature_tables import Absences
from calibrum.observations.reducing import Reduced

_FAILURES_KEPT = 10_000
"""The latest failures of a vectorised function, which are those nearest to the posterior."""
_STEP = 1e-6
"""The relative change of the outputs over which the comparison with them is differenced."""


class ObservationEvaluator(Evaluator):
    """Its call gives what the likelihood takes. A run that misses the measurements has failed."""

    def __init__(self, evaluator: Evaluator, comparison: Comparison, direct: bool) -> None:
        """With `direct`, a vectorised function is called in this process, with no journal."""
        super().__init__(evaluator.account, evaluator.models, evaluator.usages)
        self.comparison, self._direct = comparison, direct
        self.reduced = Reduced(comparison.likelihood, comparison.likelihood)
        self.absences = Absences(comparison.features, comparison.likelihood)
        self._compared: set[Record] = set()

    def __call__(self, points: Array) -> Array:
        """The predicted observations (n, m), after any reducer. A failed row is NaN."""
        return self._predict(points, self.reduced)

    def unreduced(self, points: Array) -> Array:
        """The predictions of every observation, before any fitted reducer."""
        return self._predict(points, np.asarray)

    @property
    def direct(self) -> bool:
        """Whether a call goes straight to a vectorised function."""
        return self._direct and self.model.vectorized

    def of_runs(self, runs: Runs, reduce: Callable[[Array], Array] | None = None) -> Array:
        """The predictions of runs that have been made, each reduced as soon as it is read."""
        reduce = reduce or self.reduced
        width = reduce(self.comparison.likelihood.observed[None]).shape[1]
        predicted, mismatch = np.full((len(runs), width), np.nan), None
        for row in np.flatnonzero(runs.ok):
            record = runs.records[row]
            absences = None if record in self._compared else self.absences
            try:
                full = self.comparison.predict_run(record.outputs(), absences)
            except RunFailed as error:
                self.reject(record, str(error))
                mismatch = error
            else:
                predicted[row] = reduce(full[None])[0]
                self._compared.add(record)
        if mismatch and not self._compared:
            raise InputError(f"no run can be compared with the measurements: {mismatch}")
        return predicted

    def linearise(self, points: Array) -> tuple[Array, Array]:
        """The predictions (n, m) and their Jacobian (n, m, k). A point costs two runs."""
        runs = self.run(points)
        predicted = self.of_runs(runs)
        jacobian = np.full((*predicted.shape, self.prior.dimension), np.nan)
        rows = np.flatnonzero(np.isfinite(predicted[:, 0]))
        for row, slopes in zip(rows, self.derivatives(runs.points[rows]), strict=True):
            if slopes:
                jacobian[row] = self._chain(runs.records[row].outputs(), slopes).T
        return predicted, jacobian

    def _chain(self, outputs: Outputs, slopes: dict[str, Array]) -> Array:
        """Carry the derivatives (k, ...) of a run's outputs through the comparison, to (k, m)."""
        count, names = self.prior.dimension, self.comparison.output_names()
        rates = np.zeros(count)
        for name in names:
            if name not in slopes or slopes[name].shape[1:] != outputs[name].values.shape:
                raise InputError(
                    f"the model's derivatives must include those of '{name}', each with that "
                    f"output's shape {outputs[name].values.shape}"
                )
            size = np.abs(outputs[name].values).max() or 1.0
            rates = np.maximum(rates, np.abs(slopes[name]).reshape(count, -1).max(axis=1) / size)
        steps = _STEP / np.where(rates > 0, rates, 1)

        def moved(by: Array) -> Array:
            changes = {name: np.einsum("k,k...->k...", by, slopes[name]) for name in names}
            batch = {n: Series(outputs[n].values + changes[n], outputs[n].along) for n in names}
            return self.reduced(self.comparison.predict(batch))

        return (moved(steps) - moved(-steps)) / (2 * steps[:, None])

    def _predict(self, points: Array, reduce: Callable[[Array], Array]) -> Array:
        if not self.direct:
            return self.of_runs(self.run(points), reduce)
        if not self.account.closed:
            self.account.pay_unjournalled(len(points), self.usage.cost)
        width = sum(len(rows.measured) for rows in self.comparison.rows.values())
        parts = batches(len(points), width) or [slice(None)]
        return np.concatenate([reduce(self._call(points[rows])) for rows in parts])

    def _call(self, points: Array) -> Array:
        usage, counting = self.usage, not self.account.closed
        outputs = self.model.run_batch(self.prior.values(points))
        try:
            predicted = self.comparison.predict(outputs, self.absences if counting else None)
        except RunFailed as error:
            raise InputError(str(error)) from None
        failed = ~np.isfinite(predicted).all(axis=1)
        predicted[failed] = np.nan
        if counting:
            usage.called.append(points[:, 0].copy())
            usage.failed_calls += int(failed.sum())
            usage.failed_points.extend(points[failed])
            del usage.failed_points[:-_FAILURES_KEPT]
        return predicted
