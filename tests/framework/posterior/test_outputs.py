"""Bands of outputs, observed or not, for a posterior that is known in closed form."""

import numpy as np
import pytest
from scipy import stats

from calibrum import Series, Study

NORMAL = {"prior": "normal", "mean": 0, "sd": 1}
TIMES = np.linspace(0, 1, 3000)
# With y = (1, 2) and sigma = 0.5, a and b are independent normals of variance 0.2.
MEAN, SD = np.array([0.8, 1.6]), np.sqrt(0.2)


def outputs(a, b):
    a, b = np.asarray(a)[..., None], np.asarray(b)[..., None]
    return {
        "y": np.concatenate([a, b], axis=-1),
        "growth": np.exp(a / 2)[..., 0],
        "field": Series(a + b * TIMES, TIMES),
        "constant": 0 * a + 7,
    }


def awkward_outputs(a, b):
    return outputs(a, b) | {"ragged": np.ones(2 + int(1e4 * a) % 3), "chaotic": np.sin(1e5 * b)}


def run(function, calibration, vectorized=False, analyses=()):
    return Study(
        parameters={"a": NORMAL, "b": NORMAL},
        model={"kind": "python", "function": function, "vectorized": vectorized},
        observations={"y": {"value": [1.0, 2.0], "noise": {"sigma": 0.5}}},
        calibration=calibration,
        analyses=list(analyses),
    ).run(workers=1)


def assert_bands_are_right(result, exact):
    growth, field = result.summary()["predictive"]["growth"], result.read("predictive/field")
    expected = stats.lognorm(SD / 2, scale=np.exp(MEAN[0] / 2))
    assert growth["exact"] == exact
    assert [growth["q05"], growth["q95"]] == pytest.approx(expected.ppf([0.05, 0.95]), rel=0.05)
    assert field["along"] == pytest.approx(TIMES)
    assert field["mean"] == pytest.approx(MEAN[0] + MEAN[1] * TIMES, abs=0.1)
    assert field["sd"] == pytest.approx(SD * np.hypot(1, TIMES), rel=0.1)
    assert result.read("predictive/constant/q95") == pytest.approx([7])


def test_direct_sampling_takes_bands_from_the_function():
    result = run(outputs, {"kind": "direct"}, vectorized=True)
    assert_bands_are_right(result, exact=True)
    assert result.verdict == "exact"


def test_outputs_are_emulated_or_left_out_with_a_note():
    result = run(awkward_outputs, {"budget": 60})
    summary = result.summary()
    assert_bands_are_right(result, exact=False)
    assert result.verdict == "verified"
    assert list(summary["predictive"]) == ["y", "growth", "field", "constant"]
    ragged, chaotic = summary["notes"]
    assert "'ragged' differs in length" in ragged
    assert "'chaotic' errs on held-out runs" in chaotic


def test_a_vectorised_model_is_not_called_beyond_its_budget(tmp_path):
    def counted(a, b):
        with (tmp_path / "calls").open("a") as log:
            log.write("x" * len(a))
        return outputs(a, b)

    result = run(counted, {"budget": 60}, vectorized=True)
    assert (tmp_path / "calls").stat().st_size == result.summary()["runs"]["total"] <= 60


def test_an_analysis_of_a_badly_emulated_output_is_unverified():
    moments = {"kind": "moments", "outputs": ["chaotic"]}
    result = run(awkward_outputs, {"budget": 60}, analyses=[moments])
    assert result.verdict == "unverified"
    assert "'chaotic'" in result.summary()["reasons"][0]


def test_an_exact_calibration_of_a_solver_takes_bands_from_its_journal():
    def small(a, b):
        return {"y": [a, b], "chaotic": np.sin(1e5 * b)}

    summary = run(small, {"kind": "delayed-acceptance", "budget": 3000}).summary()
    assert summary["predictive"]["chaotic"]["exact"]
    assert summary["predictive"]["chaotic"]["sd"] == pytest.approx(np.sqrt(0.5), rel=0.1)
    assert list(summary["map"]["point"].values()) == pytest.approx(MEAN, abs=0.01)
    assert summary["runs"]["total"] <= 3000
