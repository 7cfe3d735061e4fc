"""Chosen proposals, the cap on evaluations, and bad input."""

import numpy as np
import pytest

import hard_posteriors as hard
from calibrum import CalibrumError, InputError, Prior, create

PRIOR = Prior(
    {
        "a": {"prior": "normal", "mean": 5, "sd": 20},
        "fixed": 3.0,
        "b": {"prior": "lognormal", "median": 100, "log_sd": 3},
    }
)


def sample(kind, log_likelihood=lambda x: np.zeros(len(x)), prior=PRIOR, **options):
    sampler = create("sampler", kind, **options)
    return sampler.sample(prior, log_likelihood, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("options", "covariance"),
    [
        ({"step": 0.01}, [[1e-4, 0], [0, 1e-4]]),
        ({"step": {"b": 0.01, "a": 0.02}, "proposal": "uniform"}, [[4e-4, 0], [0, 1e-4]]),
        ({"covariance": [[4e-4, 1e-4], [1e-4, 1e-4]]}, [[4e-4, 1e-4], [1e-4, 1e-4]]),
    ],
)
def test_metropolis_takes_the_chosen_steps_and_admits_that_they_are_too_short(options, covariance):
    chains = sample("metropolis", max_evaluations=30_000, **options)
    a, b = np.moveaxis(chains.draws, -1, 0)
    steps = np.diff([a, np.log(b)]).reshape(2, -1)
    assert np.cov(steps) == pytest.approx(np.array(covariance), rel=0.1, abs=1e-5)
    assert "did not converge" in chains.doubts[0]


@pytest.mark.parametrize("proposal", ["normal", "uniform", "student-t"])
def test_metropolis_accepts_30_to_60_percent_by_default(proposal):
    case = hard.linear(3, 0.1)
    chains = sample("metropolis", case.log_likelihood, case.prior, proposal=proposal, ess=1000)
    assert 0.3 < (np.diff(chains.draws[..., 0]) != 0).mean() < 0.6
    assert max(case.errors(chains.flat)) < 0.12


def test_the_cap_on_evaluations_holds():
    case, calls = hard.polynomial(4), []

    def counted(x):
        calls.append(len(x))
        return case.log_likelihood(x)

    chains = sample("auto", counted, case.prior, ess=1_000_000, max_evaluations=200_000)
    assert sum(calls) < 220_000
    assert "max_evaluations" in chains.doubts[0]


def test_steps_that_all_leave_the_prior_still_end():
    chains = sample("metropolis", prior=hard.box(2, 1), step=1e9, max_evaluations=50_000)
    assert "did not converge" in chains.doubts[0]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("metropolis", {"step": {"a": 1, "bb": 1}}, "did you mean 'b'"),
        ("metropolis", {"step": {"a": 1}}, "no step is given for b"),
        ("metropolis", {"step": 1, "covariance": [[1]]}, "not both"),
        ("metropolis", {"covariance": [[1, 0], [0]]}, "2 rows of 2 numbers"),
        ("metropolis", {"covariance": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ("metropolis", {"covariance": [[1, 2], [2, 1]]}, "not positive definite"),
        ("smc", {"particles": 60, "prior": hard.box(20, 1)}, "at least 100"),
    ],
)
def test_bad_options_are_refused_before_any_evaluation(kind, options, message):
    with pytest.raises(InputError, match=message):
        sample(kind, lambda x: pytest.fail("evaluated"), **options)


@pytest.mark.parametrize(
    ("log_likelihood", "message"),
    [
        (lambda x: np.zeros((len(x), 1)), "one value for each"),
        (lambda x: np.where(x[:, 0] > 5, np.inf, 0), "infinite at"),
        (lambda x: np.full(len(x), np.nan), "zero or undefined"),
    ],
)
def test_a_likelihood_that_gives_no_posterior_is_named(log_likelihood, message):
    with pytest.raises(CalibrumError, match=message):
        sample("auto", log_likelihood)
