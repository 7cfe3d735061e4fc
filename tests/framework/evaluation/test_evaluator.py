"""The evaluator: outputs by name, the status of runs, variants and derivatives."""

import numpy as np
import pytest

from calibrum import Draws, Findings, InputError, Posterior, RunFailed, Series, Variant
from line_study import DATA, DESIGN, NORMAL, SIGMA, TIMES, Scripted, ScriptedStage, assert_right

POINTS = np.array([[1.0, 2.0], [-1.0, 0.5], [3.0, 1.0]])


def seen_by_a_stage(line, look, variant=None, **tables):
    seen = []

    def script(context, variant):
        seen.append(look(context.evaluate.variant(variant)))
        return Findings(exact=True)

    stage = ScriptedStage(script=script, variant=variant or {})
    line.run(observations={}, stages=[stage], **tables)
    return seen[-1]


def test_runs_have_a_status_and_outputs_in_their_own_units(line):
    def forward(a, b, gain):
        if a < 0:
            raise RunFailed("negative")
        return {"y": Series([1e6 * a, b], [0, 5]), "z": a * b}

    runs, flat = seen_by_a_stage(
        line, lambda e: (e.run(POINTS), e(POINTS)), model=line.model(forward)
    )
    assert (runs.status.tolist(), runs.records[1].reason) == (["ok", "failed", "ok"], "negative")
    assert np.array_equal(flat, [[1e6, 2, 2], [np.nan] * 3, [3e6, 1, 3]], equal_nan=True)
    assert np.array_equal(runs.output("y").values, flat[:, :2], equal_nan=True)
    assert runs[runs.ok].output("y").along.tolist() == [0, 5]
    with pytest.raises(InputError, match="no output 'yy'; did you mean 'y'"):
        runs.output("yy")


@pytest.mark.parametrize("workers", [0, 2])
def test_each_models_runs_are_kept_apart_and_each_holds_until_it_changes(line, workers):
    def run(own, other):
        def look(evaluate):
            return evaluate.run(POINTS).output("z").values.tolist()

        def script(context, variant):
            both = [look(context.evaluate), look(context.evaluate.variant(variant))]
            return Findings({"both": both}, exact=True)

        def times(factor):
            return line.model(lambda a, b, gain: {"z": factor * a})

        stage = ScriptedStage(script=script, variant={"model": times(other)}, name="s")
        summary = line.run(
            observations={}, model=times(own), stages=[stage], campaign={"workers": workers}
        )
        assert summary["stages"]["s"]["both"] == np.outer([own, other], POINTS[:, 0]).tolist()
        return summary["runs"]["new"]

    assert [run(1, 2), run(1, 2), run(1, 3), run(4, 3), run(2, 1)] == [6, 0, 3, 3, 0]
    assert line.runs == 12


def test_a_warm_start_holds_only_the_runs_of_its_own_fixed_values(line):
    seen_by_a_stage(line, lambda e: e(POINTS), {"set": {"gain": 2}})
    counts = [seen_by_a_stage(line, lambda e: len(e.known()), {"set": {"gain": g}}) for g in (1, 2)]
    assert counts == [0, 3]


class TwoLevels(Scripted):
    coarse: Variant

    def calibrate(self, problem, rng):
        """Corrects a linear coarse model by a few full runs. The prior is normal, with sd 2."""
        coarse, corners = problem.evaluate.variant(self.coarse), np.vstack([[0, 0], np.eye(2)])
        cheap = coarse(corners)
        slopes, offset = cheap[1:] - cheap[0], problem.evaluate(corners[:1])[0]
        covariance = np.linalg.inv(np.eye(2) / 4 + slopes @ slopes.T / SIGMA**2)
        draws = rng.multivariate_normal(
            covariance @ slopes @ (DATA - offset) / SIGMA**2, covariance, 2000
        )
        check = problem.check(draws[:8], lambda x: problem.likelihood(offset + x @ slopes, x))
        return Posterior(Draws(draws), lambda x: offset + x @ slopes, check=check)


@pytest.mark.parametrize(("tilt", "verdict"), [(1, "verified"), (1.3, "unverified")])
def test_a_second_fidelity_on_other_coordinates_is_judged_by_the_full_solver(line, tilt, verdict):
    def coarse(a, b, gain):
        return {"y": Series([a + 5, a + 5 + tilt * b], [0, 1])}

    summary = line.run(
        model=line.model(lambda a, b, gain: {"y": Series(a + b * TIMES, TIMES)}),
        observations={"y": {"value": DATA, "along": TIMES, "noise": {"sigma": SIGMA}}},
        calibration=TwoLevels(script=None, coarse={"model": coarse, "cost": 0.25}, budget=10),
    )
    assert (summary["verdict"], summary["runs"]["cost"]) == (verdict, 9.75)
    if verdict == "verified":
        assert_right(summary)


def linearised(line, **tables):
    found = []

    def script(problem, rng):
        found.extend(problem.evaluate.linearise(problem.inputs.quantiles([0.3, 0.8])))
        found.append(problem)
        return Posterior(Draws(problem.prior.sample(10, rng)))

    line.run(calibration=Scripted(script=script, reducer=tables.pop("reducer", None)), **tables)
    return found


@pytest.mark.parametrize("vectorized", [False, True])
def test_derivatives_pass_through_interpolation(line, vectorized):
    fine = np.linspace(0, 1, 11)

    def forward(a, b, gain):
        return {
            "y": Series(np.multiply.outer(a**2, 1 + 0 * fine) + np.multiply.outer(b, fine), fine)
        }

    def jacobian(a, b, gain):
        return {"y": {"a": np.multiply.outer(2 * a, 1 + 0 * fine), "b": np.add.outer(0 * b, fine)}}

    tables = {
        "observations": {"y": {"value": DATA[:2], "along": [0.15, 0.72], "noise": {"sigma": 1}}}
    }
    model = {"kind": "python", "function": forward, "vectorized": vectorized}
    _, found, problem = linearised(line, model=model | {"jacobian": jacobian}, **tables)
    expected = [[[2 * a, 0.15], [2 * a, 0.72]] for a in problem.inputs.quantiles([0.3, 0.8])[:, 0]]
    assert found == pytest.approx(np.array(expected), rel=1e-7)
    assert line.result.summary()["runs"]["total"] == 4
    with pytest.raises(InputError, match="give \\[model\\] `jacobian`"):
        linearised(line, model=model, **tables)


def test_derivatives_pass_through_a_reducer(line):
    model = line.model(jacobian=lambda a, b, gain: {"y": dict(zip("ab", DESIGN.T, strict=True))})
    predicted, found, problem = linearised(line, model=model, reducer={"kind": "pca", "rank": 2})
    step = np.diff(problem.inputs.quantiles([0.3, 0.8]), axis=0)[0]
    assert found[0] @ step == pytest.approx(predicted[1] - predicted[0], rel=1e-6)


def test_derivatives_in_a_fields_values_become_those_in_its_coordinates(line):
    field = {
        "prior": "karhunen-loeve",
        "points": TIMES.tolist(),
        "length": 0.5,
        "sd": 1,
        "modes": 3,
    }
    model = {"kind": "python", "function": lambda k, a: {"y": a * k**2}}
    model["jacobian"] = lambda k, a: {"y": {"k": np.diag(2 * a * k), "a": k**2}}
    _, found, problem = linearised(line, parameters={"k": field, "a": NORMAL}, model=model)
    at = problem.inputs.quantiles([0.3])

    def outputs(points):
        values = problem.inputs.values(points)
        return values["a"][:, None] * values["k"] ** 2

    expected = (outputs(at + 1e-5 * np.eye(4)) - outputs(at - 1e-5 * np.eye(4))).T / 2e-5
    assert found[0] == pytest.approx(expected, abs=1e-6)


def test_adding_derivatives_keeps_the_stored_runs(line):
    seen_by_a_stage(line, lambda e: e(POINTS))
    model = line.model(jacobian=lambda a, b, gain: {"end": {"a": gain, "b": 2 * gain}})
    _, slopes = seen_by_a_stage(line, lambda e: (e(POINTS), e.derivatives(POINTS)), model=model)
    assert line.runs == 3
    assert [one["end"].tolist() for one in slopes] == [[1, 2]] * 3


@pytest.mark.parametrize(
    ("returned", "message"),
    [({"y": {"a": TIMES}}, "lack that of 'y' in 'b'"), ({"y": {"a": 1, "b": 1}}, "shape \\(6,\\)")],
)
def test_faulty_derivatives_are_named(line, returned, message):
    with pytest.raises(InputError, match=message):
        linearised(line, model=line.model(jacobian=lambda a, b, gain: returned))
