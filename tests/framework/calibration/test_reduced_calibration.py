"""Calibrations on reduced observations, against quadrature on all of them."""

import json

import numpy as np
import pytest

import calibrum
from calibrum import InputError
from problems import is_right

T = np.linspace(0, 4, 600)
SD = 0.02 * 5 ** np.sin(3 * T)
PARAMETERS = {
    "a": {"prior": "uniform", "low": 0.5, "high": 2},
    "b": {"prior": "uniform", "low": 0.3, "high": 3},
}
MI = {"kind": "mutual-information"}


def decay(a, b):
    return {"y": np.asarray(a)[..., None] * np.exp(-np.asarray(b)[..., None] * T)}


Y = decay(1.3, 0.8)["y"] + SD * np.random.default_rng(0).standard_normal(len(T))


def quadrature(log_likelihood):
    a, b = (
        g.ravel() for g in np.meshgrid(np.linspace(1.26, 1.34, 81), np.linspace(0.77, 0.83, 81))
    )
    density = log_likelihood(Y - decay(a, b)["y"])
    weights = np.exp(density - density.max())
    means = {n: np.average(v, weights=weights) for n, v in (("a", a), ("b", b))}
    return {
        n: {"mean": means[n], "sd": np.average((v - means[n]) ** 2, weights=weights) ** 0.5}
        for n, v in (("a", a), ("b", b))
    }


REFERENCE = quadrature(lambda r: -0.5 * ((r / SD) ** 2).sum(axis=1))


def study(reducer=None, calibration=None, noise=None, function=decay, **tables):
    table = {"value": Y, "along": T, "noise": noise or {"sigma": SD.tolist()}, "reducer": reducer}
    model = {"kind": "python", "function": function, "vectorized": True}
    defaults = {"parameters": PARAMETERS, "model": model, "observations": {"y": table}}
    return calibrum.Study(**defaults | tables, calibration=calibration or {}, seed=1)


def run(*arguments, **options):
    return study(*arguments, **options).run(progress=False).summary()


@pytest.mark.parametrize(
    "reducer",
    [MI, {"kind": "kullback-leibler", "rank": 8}, {"kind": "expected-kullback-leibler", "rank": 8}],
    ids=lambda reducer: reducer["kind"],
)
def test_direct_calibration_on_few_numbers_is_right_and_verified(reducer):
    summary = run(reducer)
    assert summary["verdict"] == "verified"
    assert summary["reduction"]["tables"]["y"]["to"] <= 8
    assert is_right(summary["posterior"], REFERENCE)


@pytest.mark.parametrize("calibration", [{}, {"budget": 80}], ids=["direct", "adaptive"])
def test_a_rank_that_is_too_low_withholds_the_verdict(calibration):
    summary = run({"kind": "pca", "rank": 2}, calibration)
    assert not is_right(summary["posterior"], REFERENCE)
    assert summary["verdict"] == "unverified"
    assert any("reducer loses too much" in reason for reason in summary["reasons"])


def test_an_unknown_sigma_is_still_learnt_from_every_observation():
    sigma = {"prior": "loguniform", "low": 1e-4, "high": 10}
    summary = run(MI, {"budget": 80}, {"sigma": "s"}, parameters=PARAMETERS | {"s": sigma})
    rms = np.std(Y - decay(1.3, 0.8)["y"])
    reference = quadrature(lambda r: -len(T) / 2 * np.log((r**2).sum(axis=1)))
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], reference | {"s": {"mean": rms, "sd": rms / 1200**0.5}})


def test_tables_are_reduced_together_each_with_its_own_noise():
    def halves(a, b):
        return dict(zip(("early", "late"), np.split(decay(a, b)["y"], 2, axis=-1), strict=True))

    early, late = slice(0, 300), slice(300, None)
    correlated = {"kind": "correlated", "sigma": SD[late].tolist(), "length": 0.01}
    tables = {
        "early": {"value": Y[early], "noise": {"sigma": SD[early].tolist()}},
        "late": {"value": Y[late], "along": T[late], "noise": correlated},
    }
    summary = run(None, {"reducer": MI}, function=halves, observations=tables)
    inverse = np.linalg.inv(np.exp(-np.abs(T[late, None] - T[late]) / 0.01))

    def log_likelihood(residuals):
        first, second = np.split(residuals / SD, 2, axis=1)
        return -0.5 * ((first**2).sum(axis=1) + (second @ inverse * second).sum(axis=1))

    assert summary["reduction"]["tables"]["observations"]["from"] == 600
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], quadrature(log_likelihood))


def test_a_reducer_with_only_fit_and_reduce_gets_the_right_noise():
    class Means(calibrum.Reducer, calibrum.Reduction):
        def fit(self, snapshots):
            return self

        def reduce(self, outputs):
            return outputs.reshape(len(outputs), 4, -1).mean(axis=2)

    summary = run(Means())
    variances = (SD**2).reshape(4, -1).sum(axis=1) / 150**2
    reference = quadrature(lambda r: -0.5 * (Means().reduce(r) ** 2 / variances).sum(axis=1))
    assert is_right(summary["posterior"], reference)
    assert summary["verdict"] == "unverified"


def test_the_fit_is_judged_on_the_measurements_that_were_left_out_too():
    def rippled(a, b):
        return {"y": decay(a, b)["y"] + 2 * SD * (-1) ** np.arange(len(T))}

    good, bad = (run(MI, function=function)["fit"] for function in (decay, rippled))
    assert (good["adequate"], bad["adequate"]) == (True, False)
    assert bad["observations"]["y"]["spread"] == pytest.approx(5**0.5, rel=0.1)


def test_failed_pilot_runs_are_replaced():
    def fragile(a, b):
        return {"y": np.where(np.asarray(b)[..., None] > 2, np.nan, decay(a, b)["y"])}

    summary = run({**MI, "runs": 20}, {"failures": "impossible"}, function=fragile)
    assert summary["reduction"]["runs"] > 20
    assert is_right(summary["posterior"], REFERENCE)


def test_pilot_runs_count_against_a_small_budget():
    summary = run({**MI, "rank": 30}, {"budget": 12})
    assert summary["reduction"]["runs"] == 6
    assert summary["runs"]["total"] <= 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({**MI, "runs": 50}, {"budget": 40}), "needs 50 runs, which leaves none of the budget"),
        ((MI, {"reducer": MI}), "so has \\[calibration\\]"),
    ],
)
def test_a_reducer_that_cannot_be_fitted_is_refused_before_any_run(arguments, message):
    with pytest.raises(InputError, match=message):
        study(*arguments)


def test_an_external_solver_is_reduced_and_resumed(cli, tmp_path):
    np.savetxt(tmp_path / "data.csv", np.c_[T, Y, SD], delimiter=",", header="t,y,sd", comments="")
    program = 'BEGIN { for (i = 0; i <= 1000; i++) print i / 250, a * exp(-b * i / 250) > "y.txt" }'
    (tmp_path / "decay.awk").write_text(program)
    (tmp_path / "study.toml").write_text("""
        [parameters]
        a = { prior = "uniform", low = 0.5, high = 2 }
        b = { prior = "uniform", low = 0.3, high = 3 }
        [model]
        kind = "command"
        command = ["awk", "-v", "a={{ a }}", "-v", "b={{ b }}", "-f", "decay.awk"]
        files = ["decay.awk"]
        outputs.y = { file = "y.txt", value = 1, along = 0 }
        [observations.y]
        file = "data.csv"
        value = "y"
        along = "t"
        noise = { sigma = { column = "sd" } }
        reducer = { kind = "mutual-information", rank = 20 }
        [calibration]
        budget = 80
    """)
    first, again = (json.loads(cli("run", tmp_path / "study.toml", "--json").stdout) for _ in "12")
    assert first["verdict"] == "verified"
    assert is_right(first["posterior"], REFERENCE)
    assert first["reduction"]["runs"] < first["runs"]["total"] == first["runs"]["new"] <= 80
    assert (again["runs"]["new"], again["posterior"]) == (0, first["posterior"])
