"""Polynomials, index sets and regressions against independent references."""

from math import comb, factorial

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings, strategies as st
from scipy.integrate import quad_vec
from scipy.special import eval_hermitenorm

import calibrum
from calibrum_plugins.numerics import index_sets
from calibrum_plugins.numerics.chaos import variables_of
from calibrum_plugins.numerics.lasso import weighted_lasso
from calibrum_plugins.numerics.polynomials import MAX_DEGREE, Basis, Family

HERMITE = Family(np.zeros(MAX_DEGREE + 1), np.sqrt(np.arange(MAX_DEGREE + 1)))


@pytest.mark.parametrize(
    "marginal",
    [
        scipy.stats.uniform(3, 2),
        scipy.stats.loguniform(1e-9, 1e-6),
        scipy.stats.lognorm(2.0),
        scipy.stats.beta(2, 5),
        scipy.stats.gamma(3),
        scipy.stats.expon(),
        scipy.stats.triang(0.3),
        scipy.stats.cauchy(),
    ],
    ids=lambda marginal: marginal.dist.name,
)
def test_the_polynomials_of_any_marginal_are_orthonormal(marginal):
    variables = variables_of(calibrum.Prior({"x": marginal}))
    basis = variables.basis(index_sets.total_degree(1, 3))

    def products(score):
        x = marginal.ppf(scipy.stats.norm.cdf(score))
        terms = basis.values(variables.standardise(np.array([[x]])))
        return terms.T @ terms * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)

    gram = quad_vec(products, -7.5, 7.5, epsabs=1e-4)[0]
    np.testing.assert_allclose(gram, np.eye(4), atol=2e-4)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sets(st.tuples(*[st.integers(0, 6)] * 4), min_size=1, max_size=12))
def test_any_set_of_terms_is_the_product_of_its_factors(degrees):
    indices = np.array(list(degrees), dtype=np.int8)
    t = np.random.default_rng(0).normal(size=(7, 4))
    norms = np.sqrt(np.vectorize(factorial)(indices))
    expected = (eval_hermitenorm(indices.astype(int), t[:, None]) / norms).prod(axis=2)
    basis, coefficients = Basis(indices, HERMITE), np.ones((len(indices), 1))
    np.testing.assert_allclose(basis.values(t), expected, atol=1e-12)
    np.testing.assert_allclose(basis.combine(t, coefficients), expected @ coefficients, atol=1e-11)


def test_index_sets_have_their_known_sizes():
    sizes = [len(index_sets.hyperbolic_cross(15, order)) for order in range(1, 7)]
    assert sizes == [16, 31, 151, 166, 391, 406]
    assert len(index_sets.hyperbolic(15, 4, 0.5)) == 166
    assert len(np.unique(index_sets.total_degree(8, 5), axis=0)) == comb(13, 5)


def test_the_lasso_agrees_with_scikit_learn():
    from sklearn.linear_model import Lasso

    rng = np.random.default_rng(0)
    terms = Basis(index_sets.total_degree(4, 3), HERMITE).values(rng.normal(size=(80, 4)))
    y = terms[:, :6] @ rng.normal(size=(6, 2)) + 0.2 * rng.normal(size=(80, 2))
    weights = rng.dirichlet(np.full(80, 5.0))
    found = weighted_lasso(terms, y, weights, np.array([0.02, 0.2]))
    for column, penalty in enumerate([0.02, 0.2]):
        peer = Lasso(penalty / 2, tol=1e-12).fit(terms[:, 1:], y[:, column], sample_weight=weights)
        np.testing.assert_allclose(found[:, column], [peer.intercept_, *peer.coef_], atol=1e-4)
