"""Forward studies from end to end: summaries, verdicts and refusals."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import calibrum
from forward_cases import (
    ISHIGAMI_FIRST,
    ISHIGAMI_INPUTS,
    ISHIGAMI_SD,
    NORMAL,
    analyse,
    cube,
    fit,
    ishigami,
    study,
)

EXAMPLES = Path(__file__).parents[3] / "examples"
SOBOL_64 = {"kind": "sobol", "runs": 64}
MOMENTS, SOBOL = {"kind": "moments"}, {"kind": "sobol"}
CORRELATED = {"correlations": [["x1", "x2", 0.5]]}


def test_the_ishigami_example(cli, tmp_path):
    folder = shutil.copytree(
        EXAMPLES / "ishigami", tmp_path / "ishigami", ignore=shutil.ignore_patterns("*.out")
    )
    done = cli("run", folder / "study.toml", "--json")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["verdict"], summary["runs"]["total"]) == ("verified", 256)
    assert summary["analyses"]["moments"]["y"] == pytest.approx({"mean": 3.5, "sd": ISHIGAMI_SD})
    assert summary["analyses"]["sobol"]["y"]["first"] == pytest.approx(ISHIGAMI_FIRST, abs=1e-6)
    (folder / "model.py").unlink()
    x = np.array([[1.0, 2.0, 3.0]])
    assert calibrum.load(folder / "study.out").surrogate.predict(x)[0] == pytest.approx(ishigami(x))


def test_the_galerkin_example(cli, tmp_path):
    folder = shutil.copytree(
        EXAMPLES / "galerkin", tmp_path / "galerkin", ignore=shutil.ignore_patterns("*.out")
    )
    for name in ("study", "sampled"):
        done = cli("run", folder / f"{name}.toml")
        assert done.returncode == 0, done.stderr
    (folder / "diffusion.py").unlink()
    intrusive, sampled = (calibrum.load(folder / f"{name}.out") for name in ("study", "sampled"))
    for path in ("analyses/moments/head/mean", "analyses/moments/head/sd"):
        np.testing.assert_allclose(intrusive.read(path), sampled.read(path), rtol=2e-3)
    assert intrusive.surrogate.error.total < 0.01


def test_plain_statistics_of_a_complete_design_are_exact():
    result = study(ishigami, ISHIGAMI_INPUTS, SOBOL_64, [MOMENTS]).run()
    found = result.summary()["analyses"]["moments"]["y"]
    assert result.verdict == "exact"
    assert found["mean"] == pytest.approx(result.runs["outputs"]["y"].mean())
    assert found["ci_low"]["mean"] < 3.5 < found["ci_high"]["mean"]


def test_analyses_on_a_poor_surrogate_are_unverified():
    summary = (
        study(ishigami, ISHIGAMI_INPUTS, SOBOL_64, [SOBOL], surrogate={"kind": "pce", "degree": 2})
        .run()
        .summary()
    )
    assert summary["verdict"] == "unverified"
    assert "above max_error" in summary["reasons"][0]


def test_a_small_value_beside_a_large_one_is_checked_on_its_own():
    def model(x):
        return np.c_[1e6 * x[:, 0], np.sin(500 * x[:, 1])]

    assert study(model, cube(2), SOBOL_64, [MOMENTS], surrogate="pce").run().verdict == "unverified"


@pytest.mark.parametrize(("threshold", "verdict"), [(0.0, "unverified"), (0.2, "verified")])
def test_a_probability_that_the_runs_contradict_is_unverified(threshold, verdict):
    analyses = [{"kind": "exceedance", "thresholds": threshold}]
    depth = study(
        lambda x: np.maximum(x[:, 0] - 0.6, 0), cube(1), SOBOL_64, analyses, surrogate="pce"
    )
    assert depth.run().verdict == verdict


def failing(x):
    return np.where(x[:, 1] > 0.75, np.nan, x[:, 0] + x[:, 1])


@pytest.mark.parametrize(
    ("design", "analysis", "surrogate"),
    [
        (SOBOL_64, MOMENTS, None),
        ({**SOBOL_64, "failures": "impossible"}, MOMENTS, "pce"),
        ({"kind": "saltelli", "runs": 128}, SOBOL, None),
        ({"kind": "morris", "runs": 60}, {"kind": "morris"}, None),
        ({"kind": "sparse-grid", "runs": 60}, MOMENTS, None),
        ({"kind": "multi-element", "runs": 60}, MOMENTS, None),
    ],
)
def test_failed_runs_that_could_bias_a_result_are_counted_and_placed(design, analysis, surrogate):
    summary = study(failing, cube(2), design, [analysis], surrogate=surrogate).run().summary()
    assert summary["verdict"] == "unverified"
    assert any("runs failed, all with x2 between" in r for r in summary["reasons"])


def test_failure_can_mean_an_impossible_point():
    result = study(failing, cube(2), {**SOBOL_64, "failures": "impossible"}, [MOMENTS]).run()
    assert result.verdict == "exact"
    assert result.summary()["analyses"]["moments"]["y"]["mean"] == pytest.approx(0.875, abs=0.01)


def test_a_field_has_a_small_summary_and_maps_with_coordinates():
    along = np.linspace(0, 1, 2500)
    analyses = [MOMENTS, SOBOL, {"kind": "exceedance", "thresholds": [0.5], "name": "flood"}]
    result = study(
        lambda x: np.outer(x[:, 0], along) + 0 * x[:, 1:],
        cube(2),
        SOBOL_64,
        analyses,
        along,
        surrogate="gp",
    ).run()
    assert result.verdict == "verified"
    assert len(json.dumps(result.summary()["analyses"])) < 2000
    assert result.summary()["surrogate"]["y"]["modes"] == 1
    flood = result.read("analyses/flood/y")
    np.testing.assert_array_equal(flood["along"], along)
    np.testing.assert_allclose(
        flood["probability"]["0.5"], 1 - 0.5 / np.maximum(along, 0.5), atol=2e-3
    )


def test_probability_maps_never_hold_all_the_draws_of_a_field():
    fitted = fit(lambda x: np.outer(x[:, 0], np.linspace(0, 1, 10_000)), cube(1), 16, reducer="eof")
    tracemalloc.start()
    analyse("exceedance", fitted, thresholds=0.3, samples=10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("calibration", [{"kind": "direct"}, {"budget": 40}])
def test_analyses_under_the_posterior_and_the_prior(calibration):
    result = study(
        lambda x: x[:, :1] * [1, 1, 1],
        {"a": NORMAL, "b": NORMAL},
        {"kind": "sobol", "runs": 256},
        [
            MOMENTS,
            {**MOMENTS, "name": "after", "under": "posterior"},
            {"kind": "hsic", "under": "posterior", "samples": 300},
        ],
        observations={"y": {"value": [1.0, 1.0, 1.0], "noise": {"sigma": 1}}},
        calibration=calibration,
    ).run()
    found = result.summary()["analyses"]
    assert result.verdict != "unverified"
    np.testing.assert_allclose(
        [found["moments"]["y"]["mean"][0], found["moments"]["y"]["sd"][0]], [0, 1], atol=0.05
    )
    np.testing.assert_allclose(
        [found["after"]["y"]["mean"][0], found["after"]["y"]["sd"][0]], [0.75, 0.5], atol=0.08
    )
    assert found["hsic"]["y"]["index"]["a"] > 10 * found["hsic"]["y"]["index"]["b"]


@pytest.mark.parametrize(
    ("design", "analyses", "tables", "message"),
    [
        (SOBOL_64, [SOBOL], {}, "use the 'saltelli' design"),
        (SOBOL_64, [{"kind": "morris"}], {}, "needs the 'morris' design"),
        ({"kind": "morris", "runs": 500}, [MOMENTS], {}, "not draws from the prior"),
        (SOBOL_64, [], {"surrogate": "sparse-grid"}, "'sparse-grid' design"),
        (
            SOBOL_64,
            [],
            {"surrogate": {"kind": "pce", "method": "projection"}},
            "'sparse-grid' design",
        ),
        (SOBOL_64, [SOBOL], {"surrogate": "pce", "dependence": CORRELATED}, "`groups`.*hsic"),
        (
            {"kind": "saltelli", "runs": 500},
            [],
            {"dependence": {"constraints": ["x1 < x2"]}},
            "'x1 < x2' rules out",
        ),
        ({"kind": "saltelli", "runs": 500}, [{**SOBOL, "second": True}], {}, "second = true"),
        (
            {"kind": "saltelli", "runs": 500},
            [{**SOBOL, "groups": {"g": ["x1", "x2"]}}],
            {},
            "same `groups`",
        ),
        ({"kind": "saltelli", "runs": 50}, [], {}, "one block takes 42 runs"),
        (SOBOL_64, [{**SOBOL, "groups": {"g": ["x1", "y2"]}}], {"surrogate": "pce"}, "'y2' is not"),
        (SOBOL_64, [], {"surrogate": {"kind": "pce", "degree": 10}}, "too large to build"),
        ({"kind": "sparse-grid", "level": 8}, [], {}, "more than the limit"),
        (SOBOL_64, [MOMENTS, MOMENTS], {}, "two analyses are named 'moments'"),
        (SOBOL_64, [{**MOMENTS, "under": "posterior"}], {}, "no posterior"),
    ],
)
def test_refusals_come_before_any_run(design, analyses, tables, message):
    with pytest.raises(calibrum.InputError, match=message):
        study(ishigami, cube(40), design, analyses, **tables)
