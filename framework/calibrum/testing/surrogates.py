"""The tests that every surrogate passes."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import cast

import numpy as np

from calibrum import (
    Array,
    Design,
    Evaluator,
    FittedSurrogate,
    Prior,
    Registry,
    Surrogate,
    create,
    latin_hypercube,
    varies,
)
from calibrum.testing.assertions import (
    assert_close,
    assert_json,
    assert_rowwise,
    assert_shape,
    through_hdf5,
)
from calibrum.testing.conformance import Conformance

_MOST_UNDERSTATED = 4
"""How many times the true error may exceed the stated one, which comes from only a few runs."""


class SurrogateConformance(Conformance[Surrogate]):
    """A surrogate must learn a smooth model in physical units, know its error, and be saved.

    One that suits only some models overrides `prior` and `model`.
    """

    prior: Prior = Prior(
        {
            "depth": {"prior": "uniform", "low": 1000, "high": 3000},
            "permeability": {"prior": "loguniform", "low": 1e-14, "high": 1e-11},
        }
    )
    design: Design = create("design", "sobol", runs=64)
    """Where the runs that it learns from are made."""
    tolerance: float = 0.1
    """The largest error on unseen points, as a share of each output's sd."""

    def model(self, points: Array) -> Array:
        """Outputs (n, m) at points (n, d): a pressure, a flow rate and a constant."""
        u, v = (points[:, 0] - 2000) / 1000, (np.log10(points[:, 1]) + 12.5) / 1.5
        pressure, flow = 1e7 + 1e5 * (np.sin(1.5 * u) + 0.5 * u * v), 1e-6 * np.exp(0.5 * u + v)
        return np.column_stack([pressure, flow, np.full_like(u, 9.81)])

    def probe(self) -> Callable[[Surrogate], Array]:
        x, y = self._runs
        return partial(_predictions, prior=self.prior, x=x, y=y[:, :1])

    def test_predicts_unseen_points(self) -> None:
        errors = self._errors()
        assert np.all(errors < self.tolerance), (
            f"the errors are {errors} of each output's sd; inputs and outputs come in any units"
        )

    def test_predicts_each_point_alone(self) -> None:
        assert_rowwise(self._fitted.predict, self._unseen(9), "`predict`")

    def test_learns_one_output_and_leaves_earlier_fits_alone(self) -> None:
        (x, y), points = self._runs, self._unseen(5)
        before = self._fitted.predict(points).copy()
        other = self.plugin.fit(self.prior, x, -y[:, :1])
        assert_shape(other.predict(points), (5, 1), "the predictions of one output")
        assert_close(self._fitted.predict(points), before, "`learn` must return a new object", 0)

    def test_does_not_understate_its_error(self) -> None:
        errors, stated = self._errors() - 1e-3, self._fitted.error
        assert stated and np.all(errors < _MOST_UNDERSTATED * stated.pointwise), (
            "`held_out` must predict each run from the others alone"
        )
        if (variance := self._fitted.variance(self._unseen(500))) is not None:
            assert_shape(variance, (500, len(errors)), "the variance")
            assert np.all(variance >= 0), "a variance is negative or NaN"
            sds = np.sqrt(variance.mean(axis=0)) / self._scales
            advice = f"the variance implies errors of {sds}, not {errors}"
            assert np.all(errors < _MOST_UNDERSTATED * sds), advice
        if expansion := self._fitted.expansion():
            predicted = self._fitted.predict(self._unseen(20_000))
            mean, sd = expansion.mean, np.linalg.norm(expansion.terms.values(), axis=0)
            gaps = np.array([mean - predicted.mean(axis=0), sd - predicted.std(axis=0)])
            assert np.all(np.abs(gaps) < 0.03 * self._scales), "`spectrum` must give the moments"

    def test_can_be_saved_and_loaded(self) -> None:
        registry, points = Registry(self._files), self._unseen(9)
        assert_json(self._fitted.predictor.details(), "`details`")
        loaded = FittedSurrogate.restore(through_hdf5(self._fitted.state(registry)), registry)
        advice = "`restore` must rebuild the predictor from its `state`"
        gaps = (loaded.predict(points) - self._fitted.predict(points)) / self._scales
        assert np.abs(gaps).max() < 1e-6, advice
        if (variance := self._fitted.variance(points)) is not None:
            assert_close(loaded.variance(points), variance, advice, 1e-4)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        self.plugin.check(self.prior, self.design)
        evaluate = cast(Evaluator, self.model)  # These designs do no more than call it.
        x = self.design.lay_out(self.prior, evaluate, np.random.default_rng(0)).points
        return x, self.model(x)

    @cached_property
    def _fitted(self) -> FittedSurrogate:
        return self.plugin.fit(self.prior, *self._runs)

    @cached_property
    def _scales(self) -> Array:
        """Each output's sd. For a constant, a thousandth of its size stands in."""
        y = self.model(self._unseen(500))
        return np.where(varies(y[0], y.var(axis=0)), y.std(axis=0), 1e-3 * np.abs(y[0]) + 1e-12)

    def _errors(self) -> Array:
        points = self._unseen(500)
        predicted, true = self._fitted.predict(points), self.model(points)
        assert_shape(predicted, true.shape, "the predictions")
        return np.sqrt(np.mean((predicted - true) ** 2, axis=0)) / self._scales

    def _unseen(self, count: int) -> Array:
        return latin_hypercube(self.prior, count, np.random.default_rng(1))


def _predictions(surrogate: Surrogate, prior: Prior, x: Array, y: Array) -> Array:
    return surrogate.fit(prior, x, y).predict(prior.quantiles([0.2, 0.5, 0.9]))
