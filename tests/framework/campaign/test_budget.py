"""A stage never makes more runs than its budget, over all calls. The solver counts them."""

import numpy as np
import pytest

from calibrum import BudgetSpent, Draws, Findings, InputError, Posterior, Stopped
from line_study import DATA, NORMAL, QUICK, SIGMA, TIMES, Scripted, ScriptedStage, assert_right


def stepped(a, b, gain):
    """A jump inside the posterior, which no emulator verifies."""
    return {"y": a + b * TIMES + 0.2 * (b > 2)}


def spend(count):
    def script(context, variant):
        context.evaluate.variant(variant)(context.evaluate.prior.sample(count, context.rng))
        return Findings(exact=True)

    return script


def spend_all(context, variant):
    evaluate = context.evaluate
    known = len(evaluate.known())
    while evaluate.left:
        evaluate(evaluate.prior.sample(1, context.rng) + known)
    return Findings({"known": known}, exact=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda n: {"calibration": {"budget": 20, "sampler": QUICK | {"ess": 1000 + n}}},
        lambda n: {"seed": n},
        lambda n: {"observations": {"y": {"value": DATA + n / 50, "noise": {"sigma": SIGMA}}}},
        lambda n: {
            "calibration": {"budget": 20, "kind": ["adaptive", "global", "iterative-pce"][n]}
        },
    ],
    ids=["ess", "seed", "data", "kind"],
)
def test_no_change_of_the_study_renews_a_spent_budget(line, change):
    tables = {"model": line.model(stepped), "calibration": {"budget": 20, "sampler": QUICK}}
    for number in range(3):
        assert line.run(**tables | change(number))["verdict"] == "unverified"
        assert line.runs == 20
    line.run(**tables | {"calibration": {"budget": 26, "sampler": QUICK}})
    assert line.runs == 26


def test_a_longer_chain_keeps_its_verdict_with_no_run_to_spare(line):
    line.run(calibration={"budget": 60, "sampler": QUICK})
    needed = line.runs
    summary = line.run(calibration={"budget": needed, "sampler": QUICK | {"ess": 2000}})
    assert (summary["verdict"], line.runs) == ("verified", needed)
    assert_right(summary)


def test_a_changed_solver_has_the_whole_budget_again(line):
    for version in "12":
        line.run(model=line.model(stepped, version=version), calibration={"budget": 12})
    assert line.runs == 24


def test_a_larger_design_takes_nothing_from_the_calibration(line):
    def run(runs, budget=60):
        calibration = {"budget": budget, "sampler": QUICK}
        return line.run(calibration=calibration, design={"kind": "sobol", "runs": runs})

    first, second = run(64), run(128)
    assert second["verdict"] == "verified"
    assert second["posterior"] == first["posterior"]
    assert second["runs"]["new"] == 64
    assert second["stages"]["propagation"]["runs"]["total"] == 128


def test_a_starved_calibration_goes_on_beside_a_large_design(line):
    design = {"kind": "sobol", "runs": 64}
    assert line.run(calibration={"budget": 8}, design=design)["verdict"] == "unverified"
    assert line.run(calibration={"budget": 30}, design=design)["verdict"] == "verified"


@pytest.mark.parametrize("predicts", [False, True], ids=["no predict", "the solver as predict"])
def test_statistics_make_no_run(line, predicts):
    def smoother(problem, rng):
        members = problem.prior.sample(100, rng)
        predicted = problem.evaluate(members)
        joint = np.cov(np.hstack([members, predicted]).T)
        gain = joint[:2, 2:] @ np.linalg.inv(joint[2:, 2:] + SIGMA**2 * np.eye(6))
        members = members + (rng.normal(DATA, SIGMA, (100, 6)) - predicted) @ gain.T
        problem.evaluate(members)
        return Posterior(Draws(members), problem.evaluate if predicts else None)

    summary = line.run(calibration=Scripted(script=smoother))
    assert line.runs == summary["runs"]["total"] == 200
    assert summary["fit"]["adequate"]
    assert summary["map"]["point"] == pytest.approx({"a": 1.01, "b": 1.98}, abs=0.01)


def test_a_batch_over_the_budget_is_refused_whole_and_the_study_is_saved(line):
    def greedy(problem, rng):
        for _ in range(3):
            problem.evaluate(problem.prior.sample(8, rng))

    summary = line.run(calibration=Scripted(script=greedy, budget=20), analyses=["moments"])
    assert (line.runs, summary["verdict"]) == (16, "unverified")
    assert "asked for 8 more solver runs, but its budget of 20 has 4 left" in summary["reasons"][0]
    assert "unverified" in line.result.report().read_text()


def test_each_stage_has_its_own_budget_and_a_point_is_paid_for_once(line):
    def again(context, variant):
        point = context.evaluate.prior.quantiles([0.5])
        for _ in range(5):
            context.evaluate(np.vstack([point, point]))
        assert context.evaluate.left == 1
        with pytest.raises(BudgetSpent):
            context.evaluate(np.vstack([point + 1, point + 2]))
        return Findings(exact=True)

    stages = [ScriptedStage(script=again, budget=2, name="one")]
    stages.append(ScriptedStage(script=spend_all, budget=7, name="two"))
    for _ in range(2):
        summary = line.run(observations={}, stages=stages)
        assert (line.runs, summary["stages"]["two"]["known"]) == (8, 1)


def test_going_back_to_an_unfinished_version_does_not_spend_twice(line):
    def cut_short(context, variant):
        if line.runs == 0:
            context.evaluate(context.evaluate.prior.sample(1, context.rng))
            raise Stopped
        return spend_all(context, variant)

    def run(seed):
        return line.run(
            observations={}, stages=[ScriptedStage(script=cut_short, budget=9)], seed=seed
        )

    with pytest.raises(Stopped):
        run(0)
    for seed in (1, 0, 1):
        run(seed)
        assert line.runs == 9


def test_a_cheap_variant_takes_its_cost(line):
    def run(count):
        variant = {"set": {"gain": 2}, "cost": 0.1}
        stage = ScriptedStage(script=spend(count), budget=3, variant=variant)
        return line.run(observations={}, stages=[stage])

    assert run(31)["verdict"] == "unverified"
    assert run(30)["runs"] == {"total": 30, "new": 30, "failed": 0, "cost": pytest.approx(3)}


def test_a_vectorised_function_that_is_sampled_directly_keeps_to_a_budget_too(line):
    class OnTheModel(Scripted):
        samples_model = True

    def greedy(problem, rng):
        while True:
            problem.evaluate(problem.prior.sample(400, rng))

    model = {
        "kind": "python",
        "function": lambda a, b: {"y": np.outer(a, TIMES)},
        "vectorized": True,
    }
    calibration = OnTheModel(script=greedy, budget=1000)
    summary = line.run(parameters={"a": NORMAL, "b": NORMAL}, model=model, calibration=calibration)
    assert (summary["runs"]["total"], summary["verdict"]) == (800, "unverified")


def test_direct_sampling_refuses_a_budget_before_any_run(line):
    with pytest.raises(InputError, match="budget"):
        line.study(calibration={"kind": "direct", "budget": 50})


def test_a_budget_that_is_lowered_and_restored_gives_the_answer_back(line):
    first = line.run(calibration={"budget": 40, "sampler": QUICK})
    line.run(calibration={"budget": 9, "sampler": QUICK})
    again = line.run(calibration={"budget": 50, "sampler": QUICK})
    assert (again["posterior"], line.runs) == (first["posterior"], first["runs"]["total"])


def test_a_method_that_only_reads_stored_runs_sees_those_of_the_method_before(line):
    def reader(problem, rng):
        details = {"known": len(problem.known[0]), "spent": problem.spent}
        return Posterior(Draws(problem.prior.sample(10, rng)), details=details)

    line.run(calibration={"budget": 12})
    found = line.run(calibration=Scripted(script=reader, budget=40))["calibration"]
    assert found == {"known": 12, "spent": 12}


def test_another_stages_model_leaves_a_trail_with_derivatives_as_it_was(line):
    def descend(context, variant):
        while context.evaluate.left:
            context.evaluate.derivatives(np.full((1, 2), context.evaluate.left))
        return Findings(exact=True)

    model = line.model(jacobian=lambda a, b, gain: {"end": {"a": 1, "b": 1}})
    stages = [ScriptedStage(script=descend, budget=3, name="first")]
    for _ in range(2):
        summary = line.run(observations={}, model=model, stages=stages)
        assert summary["stages"]["first"]["runs"]["total"] == 3
        stages = [*stages, ScriptedStage(script=spend(1), variant={"model": line.model(stepped)})]
