"""Delayed acceptance is exact for the solver, whatever its emulator gets wrong."""

import numpy as np
import pytest
from scipy import stats

import calibrum
from calibrum_plugins.calibrations import delayed_acceptance
from problems import PUMPING, is_right


def run(function, out=None, **options):
    """x ~ N(0, 1), and one measurement of 1 with an sd of 0.5: for y = x, x ~ N(0.8, 0.2)."""
    study = calibrum.Study(
        seed=1,
        parameters={"x": {"prior": "normal", "mean": 0, "sd": 1}},
        model={"kind": "python", "function": function, "vectorized": True},
        observations={"y": {"value": [1.0], "noise": {"sigma": 0.5}}},
        calibration={"kind": "delayed-acceptance", "budget": 5000, **options},
    )
    return study.run(out, workers=1).summary()


def line(x):
    return {"y": x[:, None]}


def line_that_fails(x):
    return {"y": np.where(x < 1, x, np.nan)[:, None]}


def assert_matches(summary, exact):
    found = summary["posterior"]["x"]
    assert found["mean"] == pytest.approx(exact.mean(), abs=0.12 * exact.std())
    assert found["sd"] == pytest.approx(exact.std(), rel=0.1)


def test_pumping_test_with_an_inferred_noise_level():
    calibration = {"kind": "delayed-acceptance", "budget": 3000}
    summary = PUMPING.study(calibration).run(workers=1).summary()
    assert summary["verdict"] == "exact"
    assert is_right(summary["posterior"], PUMPING.reference)
    assert min(found["ess"] for found in summary["posterior"].values()) >= 1000
    assert summary["runs"]["total"] < 2000


def test_the_solver_corrects_a_biased_guide(monkeypatch):
    def biased(current, ledger):
        return lambda points: -0.5 * ((points[:, 0] - 0.5) / 0.8) ** 2

    monkeypatch.setattr(delayed_acceptance, "_guide", biased)
    summary = run(line, batch=16)
    assert summary["verdict"] == "exact"
    assert summary["calibration"]["acceptance"] < 0.7
    assert_matches(summary, stats.norm(0.8, np.sqrt(0.2)))


def test_a_short_budget_is_unverified_and_a_raised_one_continues(tmp_path):
    short = run(line, tmp_path, budget=200, ess=400)
    assert short["verdict"] == "unverified"
    assert "effective sample size" in short["reasons"][0]
    assert short["runs"]["total"] <= 200
    longer = run(line, tmp_path, budget=2000, ess=400)
    assert longer["verdict"] == "exact"
    assert longer["runs"]["new"] == longer["runs"]["total"] - short["runs"]["total"]
    assert longer["posterior"] == run(line, budget=2000, ess=400)["posterior"]
    finer = run(line, tmp_path, budget=2000, ess=600)
    assert finer["runs"]["new"] < 400 and finer["posterior"]["x"]["ess"] >= 600


def test_a_budget_that_ends_inside_the_emulator_still_holds_when_raised(tmp_path):
    run(line, tmp_path, budget=5)
    raised = run(line, tmp_path, budget=150)
    assert 140 < raised["runs"]["total"] <= 150


@pytest.mark.parametrize("budget", [2, 40])
def test_a_budget_too_small_for_any_chain(budget):
    summary = run(line, budget=budget)
    assert summary["verdict"] == "unverified"
    assert "no room for chains" in summary["reasons"][0]
    assert summary["runs"]["total"] <= budget


def test_failures_that_mean_an_impossible_point_truncate_the_posterior():
    summary = run(line_that_fails, failures="impossible")
    assert summary["verdict"] == "exact"
    assert_matches(summary, stats.truncnorm(-np.inf, 0.2 / np.sqrt(0.2), 0.8, np.sqrt(0.2)))


def test_failures_of_unknown_meaning_withhold_the_verdict():
    summary = run(line_that_fails, ess=400)
    assert summary["verdict"] == "unverified"
    assert any("failed runs" in doubt for doubt in summary["reasons"])
