import numpy as np
import pytest

from calibrum import Prior, Study
from calibrum_plugins.calibrations.posterior_chaos import PosteriorChaos
from chaos_comparison import scalar_errors
from problems import PUMPING, is_right

NORMAL = {"prior": "normal", "mean": 0, "sd": 1}


def calibrate(function, value, sigma, out=None, **options):
    return Study(
        parameters={"q": NORMAL},
        model={"kind": "python", "function": function, "vectorized": True},
        observations={"y": {"value": [value], "noise": {"sigma": sigma}}},
        calibration={"kind": "iterative-pce", **options},
    ).run(out, workers=1)


def saturating(q):
    return {"y": np.exp(np.tanh(q / 2))}


def test_the_scalar_problem_far_out_in_the_prior(tmp_path):
    starved = calibrate(saturating, 2.6, 0.05, tmp_path, budget=12).summary()
    assert starved["verdict"] == "unverified" and starved["runs"]["total"] <= 12
    result = calibrate(saturating, 2.6, 0.05, tmp_path, budget=120)
    summary = result.summary()
    assert summary["verdict"] == "verified"
    assert summary["runs"]["new"] < summary["runs"]["total"] < 100
    assert is_right(summary["posterior"], {"q": {"mean": 3.470, "sd": 0.290}})
    assert summary["map"]["point"]["q"] == pytest.approx(3.393, abs=0.005)
    assert result.surrogate.predict([3.5])[0] == pytest.approx(np.exp(np.tanh(1.75)), abs=1e-3)
    deltas = result.read("calibration/rounds/delta")
    assert deltas[-1] < 0.1 < deltas[0]


def test_it_beats_a_global_chaos_by_orders_of_magnitude():
    iterative, whole = np.median([scalar_errors(4, seed) for seed in range(3)], axis=0)
    assert iterative < 1e-4 and whole > 0.03


def test_pumping_with_inferred_noise():
    summary = PUMPING.study({"kind": "iterative-pce", "budget": 200}).run(workers=1).summary()
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], PUMPING.reference)


def test_a_second_mode_is_found_or_the_verdict_withheld():
    result = calibrate(lambda q: {"y": np.abs(q)}, 1.5, 0.05, budget=70)
    both = np.mean(result.posterior["q"] > 0) == pytest.approx(0.5, abs=0.07)
    assert both or result.verdict == "unverified"


@pytest.mark.parametrize(("runs", "order", "terms"), [(20, 1, 16), (302, 3, 151), (900, 6, 406)])
def test_the_order_follows_the_number_of_runs(runs, order, terms):
    prior = Prior({f"q{i}": NORMAL for i in range(15)})
    inputs = prior.sample(runs, np.random.default_rng(0))
    fitted = PosteriorChaos.fit(prior, (inputs, inputs[:, :1]), np.ones(runs), 6, 0)
    assert (fitted.order, len(fitted.chaos.basis)) == (order, terms)


@pytest.mark.parametrize("outputs", [2, 500])
def test_an_untrusted_run_hardly_counts_and_far_away_the_fit_is_linear(outputs):
    prior, scales = Prior({"a": NORMAL, "b": NORMAL}), np.geomspace(1e-3, 1e3, outputs)
    inputs, trust = prior.sample(40, np.random.default_rng(0)), np.ones(40)
    values = (3 * inputs[:, :1] + inputs[:, 1:] ** 2) * scales
    values[0], trust[0] = 100 * scales, 1e-12
    fitted = PosteriorChaos.fit(prior, (inputs, values), trust, 3, 0.6)
    near, far, farther = fitted.predict(np.array([[1, 0.5], [50, 50], [60, 90]])) / scales
    assert near == pytest.approx(3.25, abs=1e-3)
    assert farther - far == pytest.approx(30, abs=0.01)
