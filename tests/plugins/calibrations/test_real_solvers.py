"""Solvers that fail or are noisy, and studies that change. The model is linear in two inputs."""

import zlib

import numpy as np
import pytest
from scipy import stats

import calibrum
from problems import is_right

SIGMA = 0.1
BASIS = np.vstack([np.ones(8), np.linspace(-1, 1, 8)])
MEASURED = np.array([0.5, -0.3]) @ BASIS


def line(a, b):
    return {"y": np.array([a, b]) @ BASIS}


def luck(*values):
    """A generator that only these exact values give, as a solver's round-off does."""
    return np.random.default_rng(zlib.crc32(np.array(values).tobytes()))


def run(model, out=None, measured=MEASURED, sd=1.0, seed=1, **options):
    study = calibrum.Study(
        seed=seed,
        parameters={"a": stats.norm(0, sd), "b": stats.norm(0, sd)},
        model=model,
        observations={"y": {"value": measured, "noise": {"sigma": SIGMA}}},
        calibration={"budget": 200, **options},
    )
    return study.run(out, progress=False, report=False, workers=0)


def exact(measured=MEASURED, sd=1.0):
    """The rows of BASIS are orthogonal, so the inputs are independent and normal."""
    variances = 1 / ((BASIS**2).sum(axis=1) / SIGMA**2 + sd**-2)
    means = variances * (BASIS @ measured) / SIGMA**2
    return {n: {"mean": m, "sd": v**0.5} for n, m, v in zip("ab", means, variances, strict=True)}


def failing(where):
    def model(a, b):
        if where(a, b):
            raise RuntimeError("diverged")
        return line(a, b)

    return model


def assert_verified(result, reference):
    summary = result.summary()
    assert summary["verdict"] == "verified", summary["reasons"]
    assert is_right(summary["posterior"], reference)


def test_failures_far_from_the_posterior_do_no_harm():
    result = run(failing(lambda a, b: a < 0))
    assert result.summary()["runs"]["failed"] > 0
    assert_verified(result, exact())


def test_stray_crashes_do_no_harm():
    model = failing(lambda a, b: luck(a, b).random() < 0.15)
    results = [run(model, seed=seed) for seed in range(4)]
    assert sum(result.summary()["runs"]["failed"] for result in results) > 3
    for result in results:
        assert_verified(result, exact())


def test_failures_in_the_posterior_withhold_the_verdict_unless_they_are_impossible_points():
    whole = exact()
    mean, sd = whole["a"].values()
    model = failing(lambda a, b: a > mean)
    unknown = run(model).summary()
    assert unknown["verdict"] == "unverified" and "impossible" in " ".join(unknown["reasons"])
    half = stats.truncnorm(-np.inf, 0, mean, sd)
    result = run(model, failures="impossible", budget=400)
    assert_verified(result, whole | {"a": {"mean": half.mean(), "sd": half.std()}})
    assert not is_right(result.summary()["posterior"], whole)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
def test_a_noisy_solver_is_averaged(share):
    def noisy(a, b):
        return {"y": line(a, b)["y"] + luck(a, b).normal(0, share * SIGMA, 8)}

    assert_verified(run(noisy, budget=600), exact())


def test_raising_the_budget_continues_the_work(tmp_path):
    short = run(line, tmp_path, budget=9).summary()
    assert short["verdict"] == "unverified"
    longer = run(line, tmp_path)
    assert_verified(longer, exact())
    assert longer.summary()["runs"]["new"] == longer.summary()["runs"]["total"] - 9


def test_new_measurements_or_a_new_prior_cost_few_runs(tmp_path):
    first = run(line, tmp_path).summary()["runs"]["new"]
    for change in ({"measured": MEASURED + 0.03}, {"sd": 0.2}):
        result = run(line, tmp_path, **change)
        assert_verified(result, exact(**change))
        assert result.summary()["runs"]["new"] <= first / 2
        assert not is_right(result.summary()["posterior"], exact())
        assert run(line, tmp_path, **change).summary()["runs"]["new"] == 0


def test_the_saved_emulator_predicts_without_the_solver(tmp_path):
    run(line, tmp_path)
    predicted = calibrum.load(tmp_path).surrogate.predict([[0.52, -0.25]])
    assert predicted[0] == pytest.approx(line(0.52, -0.25)["y"], abs=SIGMA / 20)
