"""Designs: their distribution, their nesting and their refusals."""

import numpy as np
import pytest
import scipy.stats

import calibrum
from forward_cases import NORMAL, cube, runs_of, study, uniform

MIXED = {"a": uniform(2, 3), "b": {"prior": "lognormal", "median": 5, "log_sd": 1}}


def points(prior, kind, **options):
    return calibrum.create("design", kind, **options).points(prior, np.random.default_rng(1))


@pytest.mark.parametrize("kind", ["monte-carlo", "lhs", "sobol", "halton"])
def test_a_sample_follows_the_prior(kind):
    x = points(calibrum.Prior(MIXED), kind, runs=1000)
    assert scipy.stats.kstest(x[:, 1], scipy.stats.lognorm(1, scale=5).cdf).pvalue > 0.01
    assert scipy.stats.kstest(x[:, 1], scipy.stats.lognorm(1, scale=7).cdf).pvalue < 1e-6
    assert abs(np.corrcoef(x[:, 0], np.log(x[:, 1]))[0, 1]) < 0.1


def test_a_latin_hypercube_fills_every_slice_once():
    _, x, _ = runs_of(len, cube(3), 50, design="lhs")
    assert (np.arange(50) == np.sort((50 * x).astype(int), axis=0).T).all()


@pytest.mark.parametrize("kind", ["monte-carlo", "lhs", "sobol", "halton"])
def test_a_sample_obeys_constraints(kind):
    x = points(calibrum.Prior(cube(2), {"constraints": ["x2 > x1"]}), kind, runs=2000)
    assert len(x) == 2000
    np.testing.assert_allclose(x.mean(axis=0), [1 / 3, 2 / 3], atol=0.02)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        *[
            ({"kind": kind, "runs": 40}, {"kind": kind, "runs": 100})
            for kind in ("monte-carlo", "sobol", "halton", "saltelli", "morris", "multi-element")
        ],
        ({"kind": "sparse-grid", "runs": 40}, {"kind": "sparse-grid", "runs": 150}),
        ({"kind": "sparse-grid", "level": 2}, {"kind": "sparse-grid", "level": 4}),
    ],
    ids=lambda design: "-".join(map(str, design.values())),
)
def test_a_larger_design_reuses_every_run_of_a_smaller_one(small, large, tmp_path):
    first, second = (
        study(lambda x: np.abs(x[:, 0] - 2.3) * np.log(x[:, 1]), MIXED, design)
        .run(tmp_path)
        .summary()["runs"]
        for design in (small, large)
    )
    assert 0 < second["new"] == second["total"] - first["total"]
    assert second["total"] <= large.get("runs", np.inf)


def test_morris_never_asks_for_an_infinite_value():
    assert np.isfinite(points(calibrum.Prior({"a": NORMAL, **MIXED}), "morris", runs=80)).all()


def test_a_file_is_read_by_column_name(tmp_path):
    file = tmp_path / "design.csv"
    file.write_text("run;b;a\n1;4,5;2,25\n2;6,5;3\n")
    assert points(calibrum.Prior(MIXED), "file", file=file).tolist() == [[2.25, 4.5], [3, 6.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n2.5,1\n3.5,1\n", "line 3: a is 3.5"),
        ("a,b\n2.5,1\n2.5,\n2.6,2\n", "line 3: b is empty"),
        ("a,b\n2.5,0\n", "line 2: b is 0"),
        ("a,c\n2.5,1\n", "'b'"),
    ],
)
def test_a_bad_file_names_the_place(text, message, tmp_path):
    file = tmp_path / "design.csv"
    file.write_text(text)
    with pytest.raises(calibrum.InputError, match=message):
        points(calibrum.Prior(MIXED), "file", file=file)
