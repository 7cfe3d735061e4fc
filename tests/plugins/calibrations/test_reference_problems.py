"""The default calibration on the three reference problems, and on some that try to fool it."""

import pytest

from problems import PROBLEMS, PUMPING, REFRACTION, is_right
from verdict_problems import SUITE


@pytest.mark.parametrize(("name", "most"), [("pumping", 45), ("refraction", 90), ("elliptic", 300)])
def test_it_is_right_verified_and_stops_early(name, most):
    summary = PROBLEMS[name].calibrate(budget=1000)
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], PROBLEMS[name].reference)
    assert summary["runs"]["total"] <= most


@pytest.mark.parametrize(
    "name",
    ["banana", "mirror", "two_rates", "ripple", "oscillator", "scales", "hinge", "plume", "growth"],
)
def test_awkward_posteriors_are_right_and_verified(name):
    summary = SUITE[name].calibrate(budget=400)
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], SUITE[name].reference)


def test_a_model_that_cannot_fit_is_said_to():
    summary = SUITE["misfit"].calibrate(budget=200)
    assert is_right(summary["posterior"], SUITE["misfit"].reference)
    assert not summary["fit"]["adequate"]
    assert SUITE["two_rates"].calibrate(budget=200)["fit"]["adequate"]


def test_a_starved_budget_never_verifies_a_wrong_posterior():
    wrong = 0
    for problem in (PUMPING, REFRACTION, SUITE["mirror"], SUITE["step"], SUITE["oscillator"]):
        for budget in (6, 13, 20):
            summary = problem.calibrate(budget=budget)
            assert summary["runs"]["total"] <= budget
            if not is_right(summary["posterior"], problem.reference):
                wrong += 1
                assert summary["verdict"] == "unverified"
                assert "budget" in summary["reasons"][0]
    assert wrong >= 5


def test_a_batch_widens_the_rounds():
    usual, wide = (REFRACTION.calibrate(budget=400, **more) for more in ({}, {"batch": 32}))
    assert wide["verdict"] == "verified" and is_right(wide["posterior"], REFRACTION.reference)
    assert wide["runs"]["total"] % 32 == 0
    assert wide["calibration"]["rounds"] < usual["calibration"]["rounds"]


def test_a_global_surrogate_suits_weak_data_and_is_doubted_on_strong():
    weak = SUITE["banana"].calibrate(kind="global", budget=100)
    assert weak["verdict"] == "verified" and is_right(weak["posterior"], SUITE["banana"].reference)
    strong = REFRACTION.calibrate(kind="global", budget=200, surrogate={"kind": "pce"})
    assert not is_right(strong["posterior"], REFRACTION.reference)
    assert strong["verdict"] == "unverified"


def test_another_surrogate_can_be_sampled():
    summary = PUMPING.calibrate(budget=200, surrogate={"kind": "pce"})
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], PUMPING.reference)
