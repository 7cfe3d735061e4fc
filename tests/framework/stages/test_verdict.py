"""A verdict rests on evidence, and the rule for failed runs holds for every plugin."""

import os
import signal
import time

import numpy as np
import pytest

from calibrum import Check, Draws, Findings, Posterior, RunFailed, Study, Variant
from line_study import (
    COVARIANCE,
    DESIGN,
    MEAN,
    QUICK,
    SD,
    AfterCalibration,
    Scripted,
    ScriptedStage,
    assert_right,
    forecast,
    line as straight,
    true_draws,
    true_log_likelihood,
)


def checked(error=0.0, runs=12, count=2000):
    """The true posterior, with a claimed log-likelihood that errs by so much for each sd of a."""

    def script(problem, rng):
        draws = true_draws(rng, count)

        def claimed(points):
            return true_log_likelihood(points) + 7 + error * points[:, 0] / SD[0]

        return Posterior(draws, check=problem.check(draws.flat[:runs], claimed))

    return script


def seen_before(problem, rng):
    draws = true_draws(rng)
    problem.evaluate(draws.flat[:12])
    return Posterior(draws, check=problem.check(draws.flat[:12], true_log_likelihood))


def test_a_posterior_that_passes_its_check_is_verified(line):
    summary = line.run(calibration=Scripted(script=checked(0.05), budget=12))
    assert (summary["verdict"], line.runs) == ("verified", 12)
    (check,) = summary["stages"]["calibration"]["checks"]
    assert (check["runs"], check["limit"]) == (12, 0.14)
    assert check["error"] == pytest.approx(0.05, rel=0.4)
    assert_right(summary)
    page = line.result.report().read_text()
    assert "Unseen runs" in page and "traces" not in page


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (lambda problem, rng: Posterior(Draws(problem.prior.sample(2000, rng))), "not checked"),
        (lambda problem, rng: Posterior(true_draws(rng), exact=True), "not checked"),
        (
            lambda problem, rng: Posterior(true_draws(rng), check=Check(rng.random((9, 2)), 0, 1)),
            "runs that the solver never made",
        ),
        (checked(0.5), "where 0.14 is allowed"),
        (checked(runs=3), "fewer than 4 solver runs"),
        (seen_before, "fewer than 4 solver runs"),
        (checked(count=100), "100 effective ones leave each mean uncertain by 0.1 sds"),
    ],
)
def test_anything_less_is_unverified(line, script, reason):
    summary = line.run(calibration=Scripted(script=script), analyses=["moments"])
    assert summary["verdict"] == summary["stages"]["propagation"]["verdict"] == "unverified"
    assert reason in summary["reasons"][0]


def test_a_reducers_check_does_not_stand_for_the_posteriors(line):
    def unchecked(problem, rng):
        draws = true_draws(rng)
        problem.evaluate(draws.flat[:50])
        return Posterior(draws)

    summary = line.run(calibration=Scripted(script=unchecked, reducer={"kind": "pca", "rank": 2}))
    assert summary["reduction"]["loss"] < 0.01
    assert "not checked" in summary["reasons"][0]


@pytest.mark.parametrize(("width", "verdict"), [(1.5, "exact"), (12, "unverified")])
def test_weighted_draws_count_by_their_effective_size(line, width, verdict):
    def importance(problem, rng):
        scores = rng.standard_normal((1500, 2))
        points = MEAN + SD / 2 + width * scores @ np.linalg.cholesky(COVARIANCE).T
        logs = problem.likelihood(problem.evaluate(points), points) + problem.prior.log_density(
            points
        )
        logs += 0.5 * np.sum(scores**2, axis=1)
        return Posterior(Draws(points, np.exp(logs - logs.max())), exact=True)

    summary = line.run(calibration=Scripted(script=importance))
    assert summary["verdict"] == verdict
    weights = line.result.read("calibration/weighted/weights")
    assert summary["posterior"]["a"]["ess"] == pytest.approx(1 / np.sum(weights**2))
    if verdict == "exact":
        assert_right(summary)
        assert summary["predictive"]["end"]["exact"]


def killed(a):
    os.kill(os.getpid(), signal.SIGKILL)


def refused(a):
    raise RunFailed("impossible")


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (killed, "ended as 'interrupted'"),
        (lambda a: time.sleep(60), "ended as 'timed out'"),
        (refused, None),
    ],
    ids=["interrupted", "timed out", "failed"],
)
def test_only_a_failed_run_can_mean_an_impossible_point(tmp_path, ending, reason):
    times = np.linspace(0, 2, 5)

    def decay(a):
        return ending(a) if a > 2 else {"y": a * np.exp(-times)}

    summary = (
        Study(
            parameters={"a": {"prior": "uniform", "low": 1.5, "high": 2.1}},
            model={"kind": "python", "function": decay, "timeout": 0.3},
            observations={"y": {"value": 2 * np.exp(-times), "noise": {"sigma": 0.05}}},
            calibration={
                "budget": 80 if ending is refused else 12,
                "failures": "impossible",
                "sampler": QUICK,
            },
        )
        .run(tmp_path, progress=False, workers=2)
        .summary()
    )
    assert summary["runs"]["failed"]
    if reason:
        assert any(reason in found for found in summary["reasons"])
    else:
        assert summary["verdict"] == "verified"


@pytest.mark.parametrize(
    ("edge", "failures", "verdict"),
    [
        (MEAN[0], "unknown", "unverified"),
        (MEAN[0], "impossible", "verified"),
        (3, "unknown", "verified"),
    ],
)
def test_the_host_judges_the_failures_of_a_strangers_calibration(line, edge, failures, verdict):
    def script(problem, rng):
        problem.evaluate(problem.prior.sample(30, rng))
        return checked(runs=30)(problem, rng)

    model = line.model(lambda a, b, gain: refused(a) if a > edge else straight(a, b, gain))
    summary = line.run(model=model, calibration=Scripted(script=script, failures=failures))
    assert summary["runs"]["failed"]
    assert summary["verdict"] == verdict


@pytest.mark.parametrize(
    ("failures", "verdict"), [("unknown", "unverified"), ("impossible", "verified")]
)
def test_the_host_judges_the_failures_of_a_strangers_stage(line, failures, verdict):
    def breaks_under_load(a, b, gain):
        return refused(a) if gain * a > 3 else straight(a, b, gain)

    stage = AfterCalibration(
        script=forecast, variant={"set": {"gain": 3}}, failures=failures, name="load"
    )
    model = line.model(breaks_under_load)
    stages = line.run(model=model, calibration=Scripted(script=checked()), stages=[stage])["stages"]
    assert (stages["calibration"]["verdict"], stages["load"]["verdict"]) == ("verified", verdict)
    assert verdict == "verified" or "all with a between 1" in stages["load"]["reasons"][0]


def test_a_stage_is_no_better_than_its_evidence_or_the_posterior_under_it(line):
    stages = [
        AfterCalibration(script=forecast, name="forecast"),
        ScriptedStage(script=lambda *_: Findings({"x": 1}), name="bare"),
        ScriptedStage(script=lambda *_: Findings({"x": 1}, exact=True), name="apart"),
    ]
    found = line.run(calibration=Scripted(script=checked(0.5)), stages=stages)["stages"]
    assert [found[stage.name]["verdict"] for stage in stages] == ["unverified"] * 2 + ["exact"]
    assert "carries no check" in found["bare"]["reasons"][0]


@pytest.mark.parametrize("failures", ["unknown", "impossible"])
def test_a_variant_that_fails_inside_the_posterior_rules_nothing_out(line, failures):
    class Screened(Scripted):
        coarse: Variant

        def calibrate(self, problem, rng):
            draws = true_draws(rng, 1200).flat
            draws = draws[problem.evaluate.variant(self.coarse).run(draws).ok]
            return Posterior(Draws(draws), check=problem.check(draws[:12], true_log_likelihood))

    coarse = line.model(lambda a, b, gain: refused(a) if a > MEAN[0] else straight(a, b, gain))
    summary = line.run(
        calibration=Screened(script=None, coarse={"model": coarse}, failures=failures)
    )
    (reason,) = summary["reasons"]
    assert "runs of a variant" in reason


def test_calls_of_a_vectorised_function_vouch_only_for_their_own_points(line):
    class OnTheModel(Scripted):
        samples_model = True

    def elsewhere(problem, rng):
        problem.evaluate(problem.prior.sample(5000, rng))
        return Posterior(true_draws(rng), exact=True)

    def invented(context, variant):
        return Findings(checks=(Check(context.rng.random((9, 2)), 0, 1),))

    model = {"kind": "python", "function": lambda a, b, gain: {"y": np.c_[a, b] @ DESIGN.T}}
    reasons = line.run(
        model=model | {"vectorized": True},
        calibration=OnTheModel(script=elsewhere),
        stages=[ScriptedStage(script=invented)],
    )["reasons"]
    assert "not checked" in reasons[0] and "never made" in reasons[1]
