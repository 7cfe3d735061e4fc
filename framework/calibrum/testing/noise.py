"""The tests that every noise model passes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from calibrum import Array, Measurements, Misfit, Noise, Tree, Values
from calibrum.testing.assertions import (
    assert_close,
    assert_rowwise,
    assert_shape,
    assert_standard_normal,
)
from calibrum.testing.conformance import Conformance

_ALONG = np.array([0.0, 0.3, 0.5, 1.1])
_PREDICTED = np.array([5.0, 6.0, 8.0, 7.0])
_OBSERVED = np.array([5.2, 5.9, 8.4, 6.7])
_BASIS = np.array([[0.1, 0.2, 0.0, -0.1], [0.0, 0.1, -0.3, 0.1]])
_WEIGHTS = np.array([[0.0, 0.0], [1.0, -0.5], [-0.7, 2.0]])


class NoiseConformance(Conformance[Noise]):
    """The density, the whitening and the simulation must describe one distribution.

    Four measurements near 6 are used. Give the noise a size of about 0.3, as a parameter's name if
    it can be inferred.
    """

    value: float = 0.3
    """What each parameter that the noise names is worth."""

    def probe(self) -> Callable[[Noise], Tree]:
        return partial(_apply, values=self._values(len(_WEIGHTS)))

    def test_treats_each_prediction_alone(self) -> None:
        misfit = _bind(self.plugin)
        # The last column is the noise parameters' value, which differs from row to row.
        rows = np.column_stack([_PREDICTED + _WEIGHTS @ _BASIS, self.value * np.array([1, 0.8, 2])])
        for name, shape in {"log_likelihood": (3,), "whiten": (3, 4)}.items():

            def function(rows: Array, name: str = name) -> Array:
                values = dict.fromkeys(self.plugin.parameters(), rows[:, -1])
                return getattr(misfit, name)(rows[:, :-1], values)

            assert_shape(function(rows.copy()), shape, f"the result of `{name}`")
            assert_rowwise(function, rows, f"`{name}`")

    def test_density_is_normalised(self) -> None:
        """If w(y) is standard normal, then p(y) = phi(w(y)) |det dw/dy|."""
        scores = self._whitened(_OBSERVED)
        steps = 1e-5 * np.eye(len(_OBSERVED))
        slopes = [self._whitened(_OBSERVED + s) - self._whitened(_OBSERVED - s) for s in steps]
        expected = np.linalg.slogdet(np.array(slopes) / 2e-5)[1]
        expected -= 0.5 * np.sum(scores**2 + np.log(2 * np.pi))
        (found,) = _bind(self.plugin).log_likelihood(_PREDICTED[None], self._values(1))
        assert abs(found - expected) < 1e-4, (
            f"the log-likelihood is {found:.5f}, but `whiten` implies {expected:.5f}; a missing "
            "term such as -log(sigma) biases an inferred noise level"
        )

    def test_simulated_measurements_whiten_to_standard_normal(self) -> None:
        scores = [self._whitened(observed) for observed in self._simulated(600)]
        assert_standard_normal(scores, "`simulate` and `whiten` disagree")

    def test_correlated_errors_have_a_root(self) -> None:
        errors = self._simulated(4000)
        if root := _bind(self.plugin).root(self._values(1)):
            scores = root.solve(errors - errors.mean(axis=0))
        else:
            ranks = errors.argsort(axis=0).argsort(axis=0)
            scores = (ranks - ranks.mean()) / ranks.std()
        assert_standard_normal(scores, "`root` must factor the covariance of correlated errors")

    def test_agrees_on_a_basis(self) -> None:
        misfit, values = _bind(self.plugin), self._values(len(_WEIGHTS))
        assert_close(
            misfit.on_basis(_PREDICTED, _BASIS)(_WEIGHTS, values),
            misfit.log_likelihood(_PREDICTED + _WEIGHTS @ _BASIS, values),
            "`on_basis` must agree with `log_likelihood`",
        )

    def test_a_failed_run_spoils_only_its_own_row(self) -> None:
        predicted = np.array([_PREDICTED, np.nan * _PREDICTED])
        good, failed = _bind(self.plugin).log_likelihood(predicted, self._values(2))
        assert np.isfinite(good), "a row of NaN must not affect the others"
        assert not failed > -np.inf, "a row of NaN must give NaN or minus infinity"

    def _values(self, count: int) -> Values:
        return {name: np.full(count, self.value) for name in self.plugin.parameters()}

    def _whitened(self, observed: Array) -> Array:
        return _bind(self.plugin, observed).whiten(_PREDICTED[None], self._values(1))[0]

    def _simulated(self, count: int) -> Array:
        predicted, rng = np.tile(_PREDICTED, (count, 1)), np.random.default_rng(0)
        simulated = _bind(self.plugin).simulate(predicted, self._values(count), rng)
        assert_shape(simulated, predicted.shape, "the result of `simulate`")
        return simulated


def _bind(noise: Noise, observed: Array = _OBSERVED) -> Misfit:
    columns = dict.fromkeys(noise.columns(), np.array([0.2, 0.3, 0.4, 0.3]))
    return noise.bind(Measurements(observed, _ALONG, columns))


def _apply(noise: Noise, values: Values) -> Tree:
    misfit, predicted = _bind(noise), _PREDICTED + _WEIGHTS @ _BASIS
    return {
        "log_likelihood": misfit.log_likelihood(predicted, values),
        "simulate": misfit.simulate(predicted, values, np.random.default_rng(0)),
    }
