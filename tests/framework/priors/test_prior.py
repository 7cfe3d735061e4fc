"""Marginals against scipy, and the joint prior's copula, constraints and coordinate systems."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from calibrum import InputError, Prior

NORMAL = {"prior": "normal", "mean": 0, "sd": 1}
UNIFORM = {"prior": "uniform", "low": 0, "high": 1}
MARGINALS = [
    ({"prior": "uniform", "low": -2, "high": 5}, stats.uniform(-2, 7)),
    ({"prior": "loguniform", "low": 1e-12, "high": 1e-3}, stats.loguniform(1e-12, 1e-3)),
    ({"prior": "normal", "mean": 3, "sd": 0.1}, stats.norm(3, 0.1)),
    ({**NORMAL, "low": -1, "high": 0.5}, stats.truncnorm(-1, 0.5)),
    ({**NORMAL, "low": 12}, stats.truncnorm(12, np.inf)),
    ({**NORMAL, "high": -12}, stats.truncnorm(-np.inf, -12)),
    ({"prior": "lognormal", "median": 2, "log_sd": 1.5}, stats.lognorm(1.5, scale=2)),
    ({"prior": "scipy", "distribution": "gamma", "a": 2, "scale": 3}, stats.gamma(2, scale=3)),
    ({"prior": "scipy", "distribution": "expon", "high": 2}, stats.truncexpon(2)),
    ({"prior": "scipy", "distribution": "cauchy", "low": 0}, stats.halfcauchy()),
    *[
        (frozen, frozen)
        for frozen in (
            stats.uniform(-1, 2),
            stats.norm(scale=3),
            stats.loguniform(2, 9, scale=10),
            stats.lognorm(0.5, 1, 2),
            stats.beta(0.7, 3),
            stats.triang(0.2, 1, 4),
            stats.invgamma(3),
        )
    ],
]


@pytest.mark.parametrize(("given", "reference"), MARGINALS)
def test_marginals_match_scipy(given, reference):
    prior, levels = Prior({"x": given}), np.array([1e-4, 0.05, 0.5, 0.9, 0.9999])
    x = reference.ppf(levels)[:, None]
    assert prior.quantiles(levels) == pytest.approx(x, rel=1e-8, abs=1e-20)
    assert prior.to_unit(x)[:, 0] == pytest.approx(levels)
    assert prior.log_density(x) == pytest.approx(reference.logpdf(x[:, 0]))
    assert prior.quantiles([0, 1])[:, 0] == pytest.approx(
        reference.support(), rel=1e-12, abs=1e-300
    )
    outside = np.array(reference.support()) + np.array([-1, 1])
    assert (prior.log_density(outside[:, None]) == -np.inf).all()


def test_a_lognormal_by_its_own_mean_and_sd():
    draws = Prior({"x": {"prior": "lognormal", "mean": 5, "sd": 2}}).sample(
        10**5, np.random.default_rng(0)
    )
    assert (draws.mean(), draws.std()) == pytest.approx((5, 2), rel=0.01)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([table for table, _ in MARGINALS]), min_size=2, max_size=4),
    st.sampled_from([0.0, -0.9, 0.6]),
    st.lists(st.floats(-3.5, 3.5), min_size=4, max_size=4),
)
def test_coordinate_systems_round_trip(tables, correlation, scores):
    marginals = {f"x{i}": table for i, table in enumerate(tables)}
    dependence = {"correlations": [["x0", "x1", correlation]]} if correlation else None
    prior = Prior({"held": 3, **marginals}, dependence)
    scores = np.array([scores[: len(tables)]])
    points = prior.from_normal(scores)
    assert np.isfinite(prior.log_density(points))
    assert prior.to_normal(points) == pytest.approx(scores, abs=1e-6)
    assert prior.from_unit(prior.to_unit(points)) == pytest.approx(points, rel=1e-6, abs=1e-12)
    assert prior.from_scaled(prior.to_scaled(points)) == pytest.approx(points, rel=1e-9, abs=1e-14)
    assert (prior.points(prior.values(points)) == points).all()


def test_a_copula_of_normal_and_lognormal_is_a_transformed_normal():
    second = {"prior": "lognormal", "median": 1, "log_sd": 2}
    prior = Prior({"a": NORMAL, "b": second}, {"correlations": [["a", "b", -0.7]]})
    a, b = prior.sample(20_000, np.random.default_rng(0)).T
    covariance = np.array([[1, -1.4], [-1.4, 4]])
    assert np.cov(a, np.log(b)) == pytest.approx(covariance, rel=0.03)
    expected = stats.multivariate_normal(cov=covariance).logpdf(np.c_[a, np.log(b)]) - np.log(b)
    assert prior.log_density(np.c_[a, b]) == pytest.approx(expected)


def test_the_scaled_density_integrates_to_one():
    prior = Prior({"a": MARGINALS[6][0], "b": MARGINALS[2][0]}, {"correlations": [["a", "b", 0.5]]})
    axis = np.linspace(-8, 8, 161)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    assert np.exp(prior.log_density_scaled(grid)).sum() * 0.01 == pytest.approx(1)


def test_constraints_give_order_statistics():
    prior = Prior(
        dict.fromkeys("abc", UNIFORM) | {"top": 0.5}, {"constraints": ["a < b < c <= top"]}
    )
    draws = prior.sample(5000, np.random.default_rng(0))
    assert stats.kstest(2 * draws[:, 1], stats.beta(2, 2).cdf).pvalue > 0.01
    assert stats.kstest(2 * draws[:, 1], "uniform").pvalue < 0.01
    assert prior.log_density(np.array([[0.1, 0.2, 0.3], [0.2, 0.1, 0.3]])).tolist() == [0, -np.inf]


def test_fixed_values_take_no_coordinate_and_keep_their_type():
    prior = Prior({"cells": 40, "x": UNIFORM, "g": {"prior": "fixed", "value": 9.81}})
    values = prior.values(np.array([[0.25]]))
    assert prior.names == ["x"]
    assert [repr(value[0].item()) for value in values.values()] == ["40", "0.25", "9.81"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"prior": "uniform", "low": 2, "high": 1}, r"low \(2\) must be below"),
        ({"prior": "loguniform", "low": 0, "high": 1}, "low.*greater than 0"),
        ({"prior": "normal", "mean": 0, "std": 1}, "did you mean 'sd'"),
        ({**NORMAL, "low": 50}, "no mass"),
        ({"prior": "lognormal", "mean": 1, "log_sd": 1}, "either median and log_sd"),
        ({"prior": "scipy", "distribution": "gama", "a": 1}, "did you mean 'gamma'"),
        ({"prior": "scipy", "distribution": "gamma", "a": -1}, "rejects"),
        (stats.poisson(3), "no continuous distribution"),
        (float("nan"), "finite"),
    ],
)
def test_bad_marginals_name_the_parameter_and_the_cause(table, message):
    with pytest.raises(InputError, match=f"(?s)'x'.*{message}"):
        Prior({"x": table})


@pytest.mark.parametrize(
    ("dependence", "message"),
    [
        (
            {"correlations": [["a", "b", 0.9], ["b", "c", 0.9], ["a", "c", -0.9]]},
            "positive definite",
        ),
        ({"correlations": [["a", "b", 0.1], ["b", "a", 0.2]]}, "already has"),
        ({"correlations": [["a", "d", 0.1]]}, "'d' is not an uncertain"),
        ({"correlations": [["a", "b", 1]]}, "less than 1"),
        ({"constraints": ["a == b"]}, "expected an inequality"),
        ({"constraints": ["a.real > b"]}, "expected an inequality"),
        ({"constraints": ["a > d"]}, "'d' is not a scalar parameter"),
        ({"constraints": ["a > b + 2"]}, "leave under"),
    ],
)
def test_bad_dependence_is_refused(dependence, message):
    with pytest.raises(InputError, match=message):
        Prior(dict.fromkeys("abc", UNIFORM), dependence).sample(10, np.random.default_rng(0))


def test_only_coordinates_with_a_log_prior_take_logarithms():
    prior = Prior({"a": NORMAL, "k": stats.lognorm(1)})
    points = np.array([[-2.0, np.e]])
    values = prior.to_logarithms(points)
    assert prior.from_logarithms(values) == pytest.approx(points)
    assert values == pytest.approx(np.array([[-2, 1]]))
