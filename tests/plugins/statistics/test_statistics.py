"""The statistics of posteriors that are known in closed form."""

import tracemalloc
from typing import Any, ClassVar

import numpy as np
import pytest
from scipy import stats

from calibrum import Calibration, Draws, Findings, Posterior, Stage, Study
from calibrum_plugins.statistics.residual_tests import ResidualTests, judge

X = (np.arange(30) + 0.5) / 30
TRUTH = np.polyval([-3.2, -3.3, 7.5, -2, 10], X)
DATA = TRUTH + 0.1 * np.random.default_rng(2).normal(size=30)
WIDE = {"prior": "uniform", "low": -200, "high": 200}


class Given(Calibration):
    """Runs the draws that it is given."""

    samples_model: ClassVar[bool] = True
    draws: Any
    traced: bool

    def calibrate(self, problem, rng):
        if self.traced:
            tracemalloc.start()
        problem.evaluate(problem.inputs_of(self.draws[:64] if self.traced else self.draws))
        return Posterior(Draws(self.draws), exact=True)


class GivenToASolver(Given):
    samples_model: ClassVar[bool] = False


def assessed(marginals, predict, observed, draws, sigma, dependence=None, free=True, traced=False):
    def forward(**inputs):
        return {"y": predict(np.column_stack([inputs[n] for n in marginals if n != sigma]))}

    along = np.arange(len(observed), dtype=float)
    return Study(
        parameters=marginals,
        dependence=dependence,
        model={"kind": "python", "function": forward, "vectorized": True},
        observations={"y": {"value": observed, "along": along, "noise": {"sigma": sigma}}},
        calibration=(Given if free else GivenToASolver)(draws=draws, traced=traced),
        stages=[Peak(name="peak")] if traced else [],
    ).run(progress=False)


def polynomial(degree, sigma=0.1, x=X, data=DATA, traced=False):
    """Under flat priors the posterior is normal, or a scale mixture if sigma is inferred."""
    rng, design = np.random.default_rng(1), np.vander(x, degree + 1, increasing=True)
    best, (squares,), *_ = np.linalg.lstsq(design, data)
    unit = np.linalg.inv(design.T @ design)
    marginals = {f"q{k}": WIDE for k in range(degree + 1)}
    draws = rng.multivariate_normal(0 * best, unit, 4000)
    if sigma == "sigma":
        marginals["sigma"] = {"prior": "loguniform", "low": 1e-4, "high": 100}
        scales = np.sqrt(squares / rng.chisquare(len(x) - degree - 1, (4000, 1)))
        draws = np.hstack([best + scales * draws, scales])
    else:
        draws = best + sigma * draws
    return (
        assessed(marginals, lambda q: q @ design.T, data, draws, sigma, traced=traced),
        best,
        unit,
        squares,
    )


def test_map_and_laplace_of_an_ill_conditioned_fit_with_inferred_noise():
    found, best, unit, squares = polynomial(4, "sigma")
    variance = squares / 31
    expected = np.zeros((6, 6))
    expected[:5, :5], expected[5, 5] = variance * unit, variance / 62
    sd = np.sqrt(expected.diagonal())
    laplace = found.read("map")
    assert laplace["point"] / sd == pytest.approx([*best, np.sqrt(variance)] / sd, abs=1e-3)
    assert (laplace["covariance"] - expected) / np.outer(sd, sd) == pytest.approx(0, abs=5e-3)
    assert found.summary()["map"]["at_bound"] == []


def test_bands_without_and_with_noise():
    found, best, unit, _ = polynomial(4)
    design, fit = np.vander(X, 5, increasing=True), found.read("fit")["y"]
    variance = 0.01 * np.einsum("ij,jk,ik->i", design, unit, design)
    for band, sd in (("model", np.sqrt(variance)), ("replicated", np.sqrt(variance + 0.01))):
        assert fit[band]["sd"] == pytest.approx(sd, rel=0.06)
        assert (fit[band]["q95"] - design @ best) / sd == pytest.approx(1.645, abs=0.17)
    assert fit["residuals"] == pytest.approx(DATA - design @ best, abs=0.005)
    assert found.summary()["fit"]["adequate"]


@pytest.mark.parametrize(
    ("degree", "sigma", "words", "adequate"),
    [
        (4, "sigma", "look like the stated noise", True),
        (0, 0.1, "times the noise", False),
        (1, "sigma", "follow a pattern", False),
        (4, 1.0, "overstated", True),
    ],
)
def test_the_fit_is_put_in_words_and_raises_no_doubt(degree, sigma, words, adequate):
    found = polynomial(degree, sigma)[0]
    assert words in found.summary()["fit"]["message"]
    assert found.summary()["fit"]["adequate"] == adequate
    assert found.verdict == "exact"


def test_data_without_noise_show_no_pattern():
    assert polynomial(4, data=TRUTH)[0].summary()["fit"]["adequate"]


@pytest.mark.parametrize("shape", [(101,), (101, 2)])
def test_noise_is_rarely_accused_and_a_pattern_in_shuffled_rows_mostly_is(shape):
    rng = np.random.default_rng(5)
    along = rng.uniform(size=shape)
    pattern = np.sin(9 * along.reshape(101, -1)[:, 0])

    def accused(white):
        return not judge({"y": ResidualTests.of(white[None] / white.std(), along)})["adequate"]

    assert sum(accused(rng.normal(size=101)) for _ in range(400)) <= 6
    assert sum(accused(rng.normal(size=101) / 2 + pattern) for _ in range(40)) >= 36


def correlated_pair(marginals, keep, dependence=None, free=True):
    """A normal likelihood around (1, 0) with unit sds and correlation 0.6, cut by `keep`."""
    covariance = np.array([[1, 0.6], [0.6, 1]])
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    draws = np.random.default_rng(0).multivariate_normal([1, 0], covariance, 20_000)
    draws = draws[keep(*draws.T)]
    paid = {draw.tobytes() for draw in draws}

    def predict(points):
        assert keep(*points.T).all()
        assert free or all(point.tobytes() in paid for point in points)
        return points @ whiten.T

    found = assessed(marginals, predict, whiten @ [1, 0], draws, 1.0, dependence, free)
    assert found.read("map")["covariance"] == pytest.approx(covariance, abs=0.01)
    return found.summary()["map"]


@pytest.mark.parametrize("free", [True, False], ids=["function", "solver"])
def test_map_against_a_bound(free):
    found = correlated_pair({"a": WIDE | {"high": 0}, "b": WIDE}, lambda a, b: a <= 0, free=free)
    assert found["point"] == pytest.approx({"a": 0, "b": -0.6}, abs=2e-3)
    assert found["at_bound"] == ["a"]


def test_map_of_thirty_correlated_parameters():
    rng = np.random.default_rng(30)
    matrix = np.geomspace(1, 1000, 30)[:, None] * np.linalg.qr(rng.normal(size=(30, 30)))[0]
    draws = rng.normal(size=(4000, 30)) @ np.linalg.inv(matrix).T
    marginals = {f"q{k}": WIDE for k in range(30)}
    found = assessed(marginals, lambda q: q @ matrix.T, np.zeros(30), draws, 1.0).read("map")
    assert np.abs(found["point"] / draws.std(axis=0)).max() < 1e-3


def test_map_against_a_constraint():
    found = correlated_pair({"a": WIDE, "b": WIDE}, lambda a, b: a < b, {"constraints": ["a < b"]})
    assert found["point"] == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.01)


def test_a_parameter_that_the_data_ignore_has_no_peak_and_does_not_shrink():
    rng = np.random.default_rng(0)
    marginals = {"a": {"prior": "normal", "mean": 0, "sd": 1}, "idle": WIDE}
    draws = np.c_[rng.normal(0.64, 0.6, 8000), rng.uniform(-200, 200, 8000)]
    found = assessed(marginals, lambda x: x[:, :1], np.ones(1), draws, 0.75).summary()
    assert found["shrinkage"] == pytest.approx({"a": 0.4, "idle": 0}, abs=0.02)
    assert found["map"]["sd"] == {"a": pytest.approx(0.6, rel=1e-3), "idle": None}


def test_map_is_on_the_higher_of_two_distant_narrow_peaks():
    rng, sd = np.random.default_rng(0), 0.01 / 4
    draws = rng.normal(np.where(rng.random(4000) < 0.2, -2, 2), sd)[:, None]
    found = assessed({"a": stats.norm(0.35, 1)}, np.square, np.array([4.0]), draws, 0.01).summary()
    assert found["map"]["point"]["a"] == pytest.approx(2, abs=1e-4)
    assert found["map"]["sd"]["a"] == pytest.approx(sd, rel=0.01)


def test_stuck_chains_give_a_note():
    found = assessed({"a": WIDE}, lambda x: x, np.ones(1), np.ones((100, 1)), 1.0)
    assert found.summary()["notes"] == ["The statistic 'map' is left out: the chains did not move."]


class Peak(Stage):
    def run(self, context):
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return Findings({"bytes": peak}, exact=True)


def test_memory_stays_modest_for_many_observations():
    x = np.linspace(0, 1, 300_000)
    found, best, *_ = polynomial(
        1, 0.1, x, x + np.random.default_rng(0).normal(0, 0.1, len(x)), traced=True
    )
    assert 100e6 < found.summary()["stages"]["peak"]["bytes"] < 700e6
    assert found.summary()["fit"]["adequate"]
    assert found.read("map")["point"] == pytest.approx(best, abs=1e-5)
