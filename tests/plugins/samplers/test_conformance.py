"""Every sampler passes the shared test, and faulty ones do not."""

import numpy as np
import pytest

from calibrum import Chains, Prior, Registry, Sampler, create
from calibrum.testing.samplers import SamplerConformance


class TestAuto(SamplerConformance):
    plugin = create("sampler", "auto", ess=10_000)


class TestSmc(SamplerConformance):
    plugin = create("sampler", "smc")


class TestMetropolis(SamplerConformance):
    plugin = create("sampler", "metropolis", ess=1000, max_evaluations=300_000)


class TestAdaptiveMetropolis(SamplerConformance):
    plugin = create("sampler", "adaptive-metropolis", ess=1000, max_evaluations=300_000)


class TestPcn(SamplerConformance):
    plugin = create("sampler", "pcn", ess=1000, max_evaluations=300_000)


def test_every_built_in_sampler_is_covered():
    registry = Registry()
    suites = [TestAuto, TestSmc, TestMetropolis, TestAdaptiveMetropolis, TestPcn]
    built_in = {
        name for name, entry in registry.entries("sampler").items() if entry.package == "calibrum"
    }
    assert {registry.entry_of(suite.plugin).name for suite in suites} == built_in


class Resampling(Sampler):
    """Weighted prior draws: right as it stands, and wrong with any of its faults."""

    fault: str = ""

    def sample(self, prior, log_likelihood, rng):
        if self.fault == "unseeded":
            rng = np.random.default_rng()
        source = prior
        if self.fault == "no copula":
            source = Prior(prior.marginals, {"constraints": prior.dependence.constraints})
        points = source.sample(200_000, rng)
        values = log_likelihood(points)
        values[np.isnan(values)] = 0 if self.fault == "keeps nan" else -np.inf
        weights = np.exp((0.8 if self.fault == "too wide" else 1) * values)
        if self.fault == "jacobian":
            weights *= points[:, 0]
        if self.fault == "one mode":
            weights *= points[:, 0] < 0.5
        return Chains(rng.choice(points, (4, 2000), p=weights / weights.sum()))


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("too wide", "test_correlated_normal_posterior"),
        ("jacobian", "test_log_prior_and_posterior_against_a_bound"),
        ("no copula", "test_flat_likelihood_gives_back_a_dependent_prior"),
        ("keeps nan", "test_nan_and_minus_infinity_rule_points_out"),
        ("one mode", "test_separated_modes_are_weighed_or_flagged"),
        ("unseeded", "test_is_repeatable"),
    ],
)
def test_each_check_catches_its_fault(fault, check):
    suite = SamplerConformance()
    suite.plugin = Resampling()
    getattr(suite, check)()
    suite.plugin = Resampling(fault=fault)
    with pytest.raises(AssertionError, match=r"standard errors|posterior is zero|randomness"):
        getattr(suite, check)()
