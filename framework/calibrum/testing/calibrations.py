"""The tests that every calibration passes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from calibrum import Array, Calibration, CalibrumError, Result, Study, Tree
from calibrum.testing.campaigns import scratch_folder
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
    """A calibration must find a known posterior within its `budget`, and earn its verdict.

    The model is linear in two inputs, and the noise level is inferred.
    """

    collective = True

    def probe(self) -> Callable[[Calibration], Tree]:
        return partial(_asked_for, files=self._files)

    def test_finds_the_posterior(self) -> None:
        summary = _calibrate(self.plugin, self._files).summary()
        assert not summary["reasons"], f"an easy posterior is unverified: {summary['reasons']}"
        rows = summary["posterior"].values()
        mean, sd, ess = (np.array([row[key] for row in rows]) for key in ("mean", "sd", "ess"))
        right_mean, right_sd = _exact_moments()
        errors = np.array([mean - right_mean, sd - right_sd]) / right_sd
        assert np.all(np.abs(errors) < 0.05 + 4 / np.sqrt(ess)), (
            f"the posterior is wrong: its mean and sd are off by {errors.round(2)} sds"
        )
        rmse = np.sqrt(np.mean((mean[1:] @ _MATRIX - _OBSERVED) ** 2))
        assert abs(summary["fit"]["observations"]["y"]["rmse"] - rmse) < 0.1, (
            "`predict` must map the model's inputs to the predicted observations"
        )

    def test_survives_failed_runs(self) -> None:
        careful = self.plugin.model_copy(update={"failures": "unknown"})
        try:
            verdict = _calibrate(careful, self._files, fails_above=_exact_moments()[0][1]).verdict
        except CalibrumError as refusal:
            assert "must be finite" not in str(refusal), "a failed run spoils the draws"
        else:
            assert verdict == "unverified", "the solver failed in half of the posterior"


def _calibrate(
    calibration: Calibration, files: Sequence[Path], fails_above: float = np.inf
) -> Result:
    def forward(level: Array, slope: Array) -> Tree:
        return {"y": np.where(level[:, None] > fails_above, np.nan, np.c_[level, slope] @ _MATRIX)}

    study = Study(
        plugins=files,
        parameters=_PARAMETERS,
        model={"kind": "python", "function": forward, "vectorized": True},
        observations={"y": {"value": _OBSERVED, "noise": {"sigma": "sigma"}}},
        calibration=calibration,
    )
    with scratch_folder() as folder:
        return study.run(folder, progress=False, report=False)


def _asked_for(calibration: Calibration, files: Sequence[Path]) -> Tree:
    result = _calibrate(calibration, files)
    return result.runs["parameters"] or result.posterior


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
