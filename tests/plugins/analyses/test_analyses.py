"""Analyses against closed forms, SALib and OpenTURNS."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

import calibrum
from calibrum import Response
from forward_cases import (
    ISHIGAMI_FIRST,
    ISHIGAMI_INPUTS,
    ISHIGAMI_PAIR,
    ISHIGAMI_TOTAL,
    NORMAL,
    analyse,
    cube,
    fit,
    ishigami,
    runs_of,
    uniform,
)

PROBLEM = {"num_vars": 3, "names": list(ISHIGAMI_INPUTS), "bounds": [[-np.pi, np.pi]] * 3}


def on_design(function, prior, kind, seed=0, **options):
    prior = calibrum.Prior(prior) if isinstance(prior, dict) else prior
    design = calibrum.create("design", kind, **options)
    x = design.points(prior, np.random.default_rng(seed))
    return Response.of_runs(prior, x, function(x), design)


def listed(table):
    return np.squeeze(list(table.values()))


@pytest.mark.parametrize("seed", range(4))
def test_ishigami_indices_from_256_runs_with_default_options(seed):
    found = analyse("sobol", fit(ishigami, ISHIGAMI_INPUTS, 256, seed=seed)).overall
    assert found["first"] == pytest.approx(ISHIGAMI_FIRST, abs=1e-6)
    assert found["total"] == pytest.approx(ISHIGAMI_TOTAL, abs=1e-6)
    assert found["second"]["x1"] == pytest.approx({"x2": 0, "x3": ISHIGAMI_PAIR}, abs=1e-6)


def test_the_g_function_from_a_saltelli_design_and_from_chaos():
    a = np.array([0, 1, 4.5, 9, 99])
    parts = 1 / (3 * (1 + a) ** 2)
    first = parts / (np.prod(1 + parts) - 1)

    def g(x):
        return np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1)

    for subject in (on_design(g, cube(5), "saltelli", runs=7 * 4096), fit(g, cube(5), 512)):
        found = analyse("sobol", subject).overall
        np.testing.assert_allclose(listed(found["first"]), first, atol=0.01)
        np.testing.assert_allclose(
            listed(found["total"]), first * np.prod(1 + parts) / (1 + parts), atol=0.01
        )


def test_sobol_indices_and_intervals_match_salib_on_the_same_runs():
    from SALib.analyze import sobol

    response = on_design(ishigami, ISHIGAMI_INPUTS, "saltelli", runs=8 * 512, second=True)
    peer = sobol.analyze(PROBLEM, response.values[:, 0], num_resamples=500, seed=1)
    found = analyse("sobol", response, resamples=500).overall
    np.testing.assert_allclose(listed(found["first"]), peer["S1"], atol=2e-4)
    np.testing.assert_allclose(listed(found["total"]), peer["ST"], atol=1e-9)
    assert found["second"]["x1"]["x3"] == pytest.approx(peer["S2"][0, 2], abs=2e-4)
    margins = listed(found["ci_high"]["total"]) - listed(found["total"])
    np.testing.assert_allclose(margins, peer["ST_conf"], rtol=0.15)


def test_morris_matches_salib_on_the_same_runs():
    from SALib.analyze import morris

    response = on_design(ishigami, ISHIGAMI_INPUTS, "morris", runs=200)
    peer = morris.analyze(PROBLEM, response.layout.points, response.values[:, 0], seed=1)
    found = analyse("morris", response).maps
    for name in ("mu", "mu_star", "sigma"):
        np.testing.assert_allclose(listed(found[name]), peer[name], atol=1e-9)


def test_morris_on_a_surrogate_gives_the_slopes_of_a_plane():
    found = analyse("morris", fit(lambda x: x @ [2, -5], cube(2, 0, 3), 20)).maps
    np.testing.assert_allclose(
        [listed(found["mu"]), listed(found["sigma"])], [[6, -15], [0, 0]], atol=1e-9
    )


def test_chaos_and_hsic_match_openturns_on_the_same_runs():
    peer = json.loads(Path(__file__).with_name("openturns.json").read_text())
    prior = calibrum.Prior(
        {"a": uniform(-1, 2), "b": scipy.stats.norm(1, 0.5), "c": scipy.stats.gamma(3)}
    )
    chaos = calibrum.create("surrogate", "pce", degree=3, method="least-squares")
    fitted = chaos.fit(prior, peer["x"], peer["y"])
    moments, sobol = analyse("moments", fitted).maps, analyse("sobol", fitted).overall
    hsic = analyse("hsic", Response.of_runs(prior, peer["x"], peer["y"])).overall
    np.testing.assert_allclose(
        [moments["mean"][0], moments["sd"][0] ** 2], [peer["mean"], peer["variance"]]
    )
    np.testing.assert_allclose(listed(sobol["first"]), peer["first"], atol=1e-8)
    np.testing.assert_allclose(listed(sobol["total"]), peer["total"], atol=1e-8)
    np.testing.assert_allclose(listed(hsic["index"]), peer["hsic"], rtol=1e-8)
    np.testing.assert_allclose(listed(hsic["p_value"]), peer["p_values"], atol=1e-3)


def test_hsic_p_values_are_uniform_for_an_idle_input_and_tiny_for_an_uncorrelated_cause():
    found = [
        listed(
            analyse(
                "hsic",
                on_design(lambda x: x[:, 0] ** 2, cube(2, -1, 1), "monte-carlo", seed, runs=80),
            ).overall["p_value"]
        )
        for seed in range(150)
    ]
    cause, idle = np.transpose(found)
    assert cause.max() < 1e-4
    assert 0.01 < np.mean(idle < 0.05) < 0.11
    assert 0.4 < idle.mean() < 0.6


@pytest.mark.parametrize("kind", ["pce", "gp"])
def test_a_field_has_indices_at_each_point_and_as_a_whole(kind):
    share = np.linspace(0, 1, 40)
    mixing = np.array([np.sqrt(share), 2 * np.sqrt(1 - share)]) * (share != share[7])
    fitted = fit(lambda x: 3 + x @ mixing, cube(2), 32, kind, reducer="eof")
    found = analyse("sobol", fitted)
    expected = np.where(mixing[0] + mixing[1] > 0, share / (4 - 3 * share), np.nan)
    np.testing.assert_allclose(found.maps["first"]["x1"], expected, atol=2e-3)
    assert found.overall["total"]["x1"] == pytest.approx(
        np.sum(mixing[0] ** 2) / np.sum(mixing**2), abs=2e-3
    )


def test_a_group_holds_the_interactions_of_its_members():
    groups = {"pair": ["x1", "x3"]}
    expected = {"pair": ISHIGAMI_TOTAL["x1"], "x2": ISHIGAMI_FIRST["x2"]}
    chaos = analyse("sobol", fit(ishigami, ISHIGAMI_INPUTS, 128), groups=groups)
    runs = analyse(
        "sobol", on_design(ishigami, ISHIGAMI_INPUTS, "saltelli", runs=2**14, groups=groups)
    )
    assert chaos.overall["first"] == pytest.approx(expected, abs=1e-5)
    assert runs.overall["first"] == pytest.approx(expected, abs=0.01)


def test_dependent_inputs_have_indices_as_a_group():
    prior = calibrum.Prior(dict.fromkeys("abc", NORMAL), {"correlations": [["a", "b", 0.5]]})
    x = prior.sample(30, np.random.default_rng(0))
    fitted = calibrum.create("surrogate", "pce").fit(prior, x, x.sum(axis=1))
    found = analyse("sobol", fitted, groups={"ab": ["a", "b"]}).overall
    assert found["first"] == pytest.approx({"ab": 0.75, "c": 0.25}, abs=0.005)
    assert analyse("moments", fitted).maps["sd"] == pytest.approx(2, rel=0.01)


def test_an_output_whose_variance_is_round_off_has_no_indices():
    def one(x):
        return np.sin(x[:, 0]) ** 2 + np.cos(x[:, 0]) ** 2

    response = on_design(one, cube(2), "saltelli", runs=400)
    assert response.values.var() > 0
    assert np.isnan(listed(analyse("sobol", response).overall["total"])).all()
    assert np.isnan(listed(analyse("hsic", response).overall["index"])).all()
    assert np.isnan(listed(analyse("sobol", fit(one, cube(2), 64)).overall["first"])).all()


def test_distribution_statistics_of_a_lognormal_output():
    exact = scipy.stats.lognorm(0.5)
    fitted = fit(lambda x: np.exp(x[:, 0] / 2), {"x": NORMAL}, 64)
    moments = analyse("moments", fitted, higher=True).maps
    assert [moments["mean"][0], moments["sd"][0]] == pytest.approx(
        [exact.mean(), exact.std()], rel=1e-4
    )
    assert moments["skewness"] == pytest.approx(exact.stats("s"), rel=0.05)
    quantiles = analyse("quantiles", fitted, levels=[0.05, 0.975]).maps
    np.testing.assert_allclose(
        [quantiles["q05"][0], quantiles["q97.5"][0]], exact.ppf([0.05, 0.975]), rtol=1e-3
    )
    density = analyse("density", fitted).maps
    np.testing.assert_allclose(density["density"], exact.pdf(density["value"]), atol=0.03)
    assert analyse("exceedance", fitted, thresholds=2).maps["probability"]["2"] == pytest.approx(
        exact.sf(2), abs=1e-4
    )


def test_confidence_intervals_cover_the_truth_95_times_in_100():
    values = np.random.default_rng(0).gamma(4, size=(400, 2000))
    response = Response.of_runs(*runs_of(lambda x: values, cube(1), 400))
    exact = scipy.stats.gamma(4)

    def coverage(maps, path, truth):
        low, high = maps["ci_low"], maps["ci_high"]
        for key in path:
            low, high = low[key], high[key]
        return np.mean((low <= truth) & (truth <= high))

    for maps, path, truth in [
        (analyse("moments", response).maps, ["mean"], 4),
        (analyse("moments", response).maps, ["sd"], 2),
        (analyse("quantiles", response).maps, ["q95"], exact.ppf(0.95)),
        (analyse("exceedance", response, thresholds=8).maps, ["probability", "8"], exact.sf(8)),
    ]:
        assert 0.925 < coverage(maps, path, truth) < 0.975
        assert coverage(maps, path, 2 * truth) < 0.3


def test_probability_maps_of_a_reduced_field_are_right_and_sum_to_one():
    scale = np.linspace(0, 2, 500)
    fitted = fit(lambda x: 1e6 + x[:, :1] * scale, {"a": NORMAL}, 16, reducer="eof")
    edges = [-np.inf, 1e6 - 1, 1e6 + 0.5, np.inf]
    found = listed(analyse("intervals", fitted, edges=edges, samples=9999).maps["probability"])
    np.testing.assert_allclose(found.sum(axis=0), 1)
    with np.errstate(divide="ignore"):
        expected = scipy.stats.norm.cdf(0.5 / scale) - scipy.stats.norm.cdf(-1 / scale)
    np.testing.assert_allclose(found[1], expected, atol=3e-4)
