"""`auto` and `smc` on posteriors that defeat simple samplers, from the prior alone."""

import numpy as np
import pytest

import hard_posteriors as hard
from calibrum import Prior, create
from problems import PROBLEMS, errors, summarise

CASES = {
    "polynomial of degree 0": lambda: hard.polynomial(0),
    "polynomial of degree 4": lambda: hard.polynomial(4),
    "narrow": lambda: hard.linear(10, 1e-4),
    "banana": hard.banana,
    "funnel": hard.funnel,
    "ridge between bounds": hard.ridge,
    "barely informed": hard.barely_informed,
    "unequal modes": lambda: hard.modes([[-5, -5], [5, 5]], [0.5, 0.05], [0.7, 0.3]),
    "symmetric modes": lambda: hard.modes([[-4] * 10, [4] * 10], [0.01, 0.01], [0.5, 0.5]),
    "nine modes": lambda: hard.modes(
        [[i, j] for i in (-6, 0, 6) for j in (-6, 0, 6)], [0.02] * 9, np.arange(1, 10) / 45
    ),
    "mode that tempering loses": hard.steep_and_gentle,
}


def sample(case, kind="auto", **options):
    sampler = create("sampler", kind, **options)
    return sampler.sample(case.prior, case.log_likelihood, np.random.default_rng(1))


def assert_converged(chains):
    assert not chains.doubts
    assert chains.ess.min() >= 4000
    assert chains.rhat.max() < 1.01


@pytest.mark.parametrize("name", CASES)
def test_auto_matches_the_closed_form(name):
    case = CASES[name]()
    chains = sample(case)
    assert_converged(chains)
    mean_error, sd_error = case.errors(chains.flat)
    assert mean_error < 0.07
    assert sd_error < 0.06


@pytest.mark.parametrize("name", PROBLEMS)
def test_auto_matches_the_reference_posteriors(name):
    problem = PROBLEMS[name]
    chains = sample(problem)
    assert_converged(chains)
    assert max(errors(summarise(problem.prior.names, chains.flat), problem.reference)) < 0.07


def test_auto_with_a_hundred_inputs():
    case = hard.linear(100, 0.3, rows=20)
    chains = sample(case, ess=2000)
    assert not chains.doubts
    assert max(case.errors(chains.flat)) < 0.1


def test_auto_with_tails_too_heavy_for_a_variance():
    prior = Prior(
        {
            "x": {"prior": "scipy", "distribution": "cauchy"},
            "y": {"prior": "uniform", "low": -1e4, "high": 1e4},
        }
    )
    chains = sample(hard.Case(prior, lambda p: -np.log1p(p[:, 1] ** 2), 0, 0))
    assert_converged(chains)
    beyond = (np.abs(chains.flat) > np.tan(0.45 * np.pi)).mean(axis=0)
    assert beyond == pytest.approx(0.1, abs=0.015)


def test_auto_when_little_of_the_prior_has_a_likelihood():
    def log_likelihood(x):
        return np.where(np.abs(x - 0.5).max(axis=1) < 0.1, 0, np.nan)

    case = hard.Case(hard.box(3, 1), log_likelihood, 0.5, 0.2 / np.sqrt(12))
    assert max(case.errors(sample(case).flat)) < 0.07
    assert sample(case, "smc").log_evidence == pytest.approx(np.log(1e-3), abs=0.1)


def test_more_modes_than_the_search_can_find_raise_a_doubt():
    case = hard.Case(hard.box(2, 1), lambda x: 2000 * np.cos(40 * np.pi * x).sum(axis=1), 0, 0)
    assert sample(case, max_evaluations=200_000).doubts


@pytest.mark.parametrize("name", ["narrow", "banana", "unequal modes", "mode that tempering loses"])
def test_smc_finds_the_evidence(name):
    case = CASES[name]()
    chains = sample(case, "smc", islands=2)
    assert not chains.doubts
    assert chains.log_evidence == pytest.approx(case.log_evidence, abs=0.1)
    assert max(case.errors(chains.flat)) < 0.15


def test_pcn_keeps_its_pace_as_inputs_are_added():
    def steps_for(dimension):
        calls = []

        def log_likelihood(x):
            calls.append(len(x))
            return -0.5 * (x[:, 0] - 1) ** 2

        prior = Prior({f"q{i}": {"prior": "normal", "mean": 0, "sd": 1} for i in range(dimension)})
        chains = sample(hard.Case(prior, log_likelihood, 0, 0), "pcn", ess=2000)
        assert not chains.doubts
        assert chains.flat[:, :2].mean(axis=0) == pytest.approx([0.5, 0], abs=0.08)
        assert chains.flat[:, :2].var(axis=0) == pytest.approx([0.5, 1], rel=0.12)
        return sum(calls)

    assert steps_for(500) < 2 * steps_for(50)
