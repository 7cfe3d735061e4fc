"""The tests that every calibration passes."""

from collections.abc import Callable

import numpy as np

from calibrum.arrays import Array
from calibrum.calibration.calibration import Calibration, Posterior, Problem
from calibrum.calibration.summary import summarise_posterior
from calibrum.errors import CalibrumError
from calibrum.loading.options import create
from calibrum.observations.likelihood import Block, Likelihood
from calibrum.observations.noise import Measurements
from calibrum.priors.prior import Prior
from calibrum.testing.assertions import assert_json, assert_shape, through_hdf5
from calibrum.testing.conformance import Conformance

# The noise level comes first, so that a point's first columns are not the model's inputs.
_PARAMETERS = {
    "sigma": {"prior": "loguniform", "low": 0.5, "high": 2},
    "level": {"prior": "normal", "mean": 10, "sd": 1},
    "slope": {"prior": "normal", "mean": 0, "sd": 1},
}
_MATRIX = np.array([[1.0, 1.0, 1.0, 1.0, 1.0], [-0.5, 0.0, 0.25, 0.5, 1.0]])
_OBSERVED = np.array([9.7, 11.9, 10.6, 12.4, 11.8])


class CalibrationConformance(Conformance[Calibration]):
    """A calibration must find a known posterior within its `budget`, and doubt what it cannot know.

    The model is linear in two inputs, and the noise level is inferred.
    """

    def probe(self) -> Callable[[Calibration], Array]:
        return _runs_asked_for

    def test_finds_the_posterior(self) -> None:
        posterior, runs = _calibrate(self.plugin)
        assert len(runs) <= (getattr(self.plugin, "budget", None) or np.inf), "over budget"
        chains = posterior.chains
        assert_shape(chains.draws, (*chains.draws.shape[:2], 3), "the draws, `sigma` included,")
        doubts = summarise_posterior(Prior(_PARAMETERS), posterior).doubts
        assert not doubts, f"it doubts an easy posterior: {doubts}"
        mean, sd = _exact_moments()
        errors = np.array([chains.flat.mean(axis=0) - mean, chains.flat.std(axis=0) - sd]) / sd
        assert np.all(np.abs(errors) < 0.05 + 4 / np.sqrt(chains.ess)), (
            f"the posterior is wrong: its mean and sd are off by {errors.round(2)} sds"
        )
        inputs = chains.flat[:10, 1:]
        gap = np.abs(posterior.predict(inputs) - inputs @ _MATRIX).max()
        assert gap < 0.2, "`predict` must map the model's inputs to the predicted observations"
        assert_json(posterior.details, "`details`")
        through_hdf5(posterior.arrays)

    def test_failed_runs_inside_the_posterior_raise_a_doubt(self) -> None:
        careful = self.plugin.model_copy(update={"failures": "unknown"})
        try:
            posterior, _ = _calibrate(careful, fails_above=_exact_moments()[0][1])
        except CalibrumError as refusal:
            assert str(refusal), "say why there is no posterior"
        else:
            assert posterior.doubts, "the solver failed in half of the posterior; add to `doubts`"


def _calibrate(calibration: Calibration, fails_above: float = np.inf) -> tuple[Posterior, Array]:
    prior, measurements = Prior(_PARAMETERS), Measurements(_OBSERVED)
    misfit = create("noise", "gaussian", sigma="sigma").bind(measurements)
    likelihood = Likelihood(prior, {"y": Block(measurements, misfit, ("sigma",))}, ("sigma",))
    runs = []

    def evaluate(inputs: Array) -> Array:
        assert_shape(inputs, (len(inputs), 2), "the inputs, as `Problem.inputs_of` gives them,")
        assert np.isfinite(inputs).all(), "the solver was asked to run at NaN or infinity"
        runs.append(inputs.copy())
        return np.where(inputs[:, :1] > fails_above, np.nan, inputs @ _MATRIX)

    problem = Problem(prior, prior.subset(["level", "slope"]), likelihood, evaluate)
    posterior = calibration.calibrate(problem, np.random.default_rng(0))
    assert runs, "the solver was never run"
    return posterior, np.concatenate(runs)


def _runs_asked_for(calibration: Calibration) -> Array:
    return _calibrate(calibration)[1]


def _exact_moments() -> tuple[Array, Array]:
    """The posterior is normal for each sigma, and the midpoint rule mixes those."""
    centre = np.array([10.0, 0.0])
    residual = _OBSERVED - centre @ _MATRIX
    weights, means, variances = [], [], []
    for sigma in np.geomspace(0.5, 2, 201)[1::2]:
        inverse = np.linalg.inv(_MATRIX.T @ _MATRIX + sigma**2 * np.eye(5))
        gain = _MATRIX @ inverse
        weights.append(np.sqrt(np.linalg.det(inverse) * np.exp(-residual @ inverse @ residual)))
        means.append([sigma, *(centre + gain @ residual)])
        variances.append([0, *(1 - np.diag(gain @ _MATRIX.T))])
    mean = np.average(means, axis=0, weights=weights)
    return mean, np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=weights))
