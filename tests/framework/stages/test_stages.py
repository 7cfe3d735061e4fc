"""Stages as plugins: their place in a study and its results, and the statistics of a posterior."""

import numpy as np
import pytest

from calibrum import CalibrumError, Findings, InputError
from line_study import MEAN, QUICK, AfterCalibration, ScriptedStage, forecast

CALIBRATION = {"budget": 40, "sampler": QUICK}


def test_a_stage_added_to_a_finished_study_repeats_no_run_and_is_shown_everywhere(line):
    before = line.run(calibration=CALIBRATION)
    stage = AfterCalibration(script=forecast, variant={"set": {"gain": 2}}, name="wet")
    after = line.run(calibration=CALIBRATION, stages=[stage])
    assert after["posterior"] == before["posterior"]
    assert after["runs"]["new"] == after["stages"]["wet"]["runs"]["total"] > 90
    assert after["stages"]["wet"]["end"] == pytest.approx(2 * MEAN.sum(), abs=0.05)
    assert line.result.read("stages/wet/end").shape == (100,)
    assert set(line.result.runs["parameters"]["gain"]) == {1}
    assert set(line.result.read("variant_runs/1/parameters/gain")) == {2}
    shown = f"{after['stages']['wet']['end']:.4g}"
    assert shown in str(line.result) and shown in line.result.report().read_text()


def test_a_stage_reads_earlier_findings_and_keeps_its_random_numbers(line):
    def first(context, variant):
        return Findings({"drawn": context.rng.random()}, exact=True)

    def second(context, variant):
        earlier = context.earlier.summary
        return Findings(
            {"sum": earlier["design"]["runs"] + earlier["stages"]["a"]["drawn"]}, exact=True
        )

    a, b = ScriptedStage(script=first, name="a"), ScriptedStage(script=first, name="b")
    alone = line.run(observations={}, stages=[a])["stages"]["a"]["drawn"]
    stages = [b, a, ScriptedStage(script=second, name="c")]
    found = line.run(observations={}, design={"kind": "lhs", "runs": 4}, stages=stages)["stages"]
    assert (
        found["b"]["drawn"] != alone == found["a"]["drawn"] == pytest.approx(found["c"]["sum"] - 4)
    )


def test_a_stage_that_only_reads_stored_runs_sees_a_larger_design(line):
    def count(context, variant):
        return Findings({"known": len(context.evaluate.known())}, exact=True)

    for runs in (4, 8):
        stages = [ScriptedStage(script=count, name="count")]
        summary = line.run(observations={}, design={"kind": "sobol", "runs": runs}, stages=stages)
        assert summary["stages"]["count"]["known"] == runs


def test_statistics_can_be_left_out_or_replaced_and_make_no_run(line):
    def median(context, variant):
        return Findings({"map": {"median": np.median(context.posterior.draws[:, 0])}})

    every = line.run(calibration=CALIBRATION)
    statistics = [
        "fit",
        AfterCalibration(script=median),
        AfterCalibration(script=forecast, name="runs"),
    ]
    some = line.run(calibration=CALIBRATION | {"statistics": statistics})
    assert {"fit", "map", "shrinkage", "predictive"} <= set(every)
    assert not {"shrinkage", "predictive"} & set(some)
    assert some["map"] == {"median": every["posterior"]["a"]["q50"]}
    assert (some["verdict"], some["runs"]["new"]) == ("verified", 0)
    assert "'runs' is left out" in some["notes"][0]
    line.run(calibration=CALIBRATION | {"statistics": []})
    assert "could not be drawn" not in line.result.report().read_text()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"stages": ["fti"]}, "did you mean 'fit'"),
        ({"stages": ["fit", "fit"]}, "two stages are named 'fit'"),
        ({"stages": [{"kind": "fit", "name": "calibration"}]}, "the name 'calibration' is taken"),
        ({"stages": ["fit"], "observations": {}}, "no posterior without"),
        ({"calibration": {"statistics": [{"kind": "fit", "budget": 5}]}}, "can make no runs"),
        (
            {"stages": [ScriptedStage(script=None, variant={"set": {"gian": 2}})]},
            "did you mean 'gain'",
        ),
        ({"stages": [ScriptedStage(script=None, variant={"set": {"a": 2}})]}, "'a' is not a fixed"),
        (
            {"stages": [ScriptedStage(script=None, variant={"model": lambda a, b: {}})]},
            "no argument 'gain'",
        ),
    ],
)
def test_a_slip_is_refused_before_any_run(line, tables, message):
    with pytest.raises(InputError, match=message):
        line.study(**tables)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda *_: {"x": 1}, "must return `Findings`"),
        (lambda *_: Findings({"verdict": "exact"}), "two findings have the key 'verdict'"),
        (lambda *_: Findings(doubts="too few"), "must be tuples"),
        (lambda context, _: context.posterior, "must set `needs_posterior`"),
        (lambda context, _: context.evaluate(np.zeros(2)), r"points of shape \(n, 2\)"),
        (lambda context, _: context.evaluate([[0, np.nan]]), "finite points"),
    ],
)
def test_a_plugins_slip_is_named(line, script, message):
    with pytest.raises(CalibrumError, match=message):
        line.run(observations={}, stages=[ScriptedStage(script=script)])
