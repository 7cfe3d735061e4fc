"""The statistical tests that every sampler passes."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from calibrum import Array, Chains, LogLikelihood, Prior, Sampler
from calibrum.testing.assertions import MOST_STANDARD_ERRORS
from calibrum.testing.conformance import Conformance

_STANDARD = {"prior": "normal", "mean": 0, "sd": 1}
_UNIT = {"prior": "uniform", "low": 0, "high": 1}
_EVIDENCE_TOLERANCE = 0.3
"""The error allowed in a log evidence. It is a factor of 1.35 in a Bayes factor."""


class SamplerConformance(Conformance[Sampler]):
    """Inherit this in a pytest module, and name the sampler to test.

        class TestMine(SamplerConformance):
            plugin = Mine(steps=2000)

    Each posterior is known exactly. The tolerance follows from the chains' own effective size, so
    a longer run makes a sharper test.
    """

    seed: int = 1

    def probe(self) -> Callable[[Sampler], Array]:
        return _draws

    def test_correlated_normal_posterior(self) -> None:
        matrix, data = np.array([[2.0, 1.5, 0.0], [0.0, 1.0, -1.0]]), np.array([2.0, -1.0])
        covariance = np.linalg.inv(matrix.T @ matrix + np.eye(3))
        mean = covariance @ matrix.T @ data
        chains = self._converged(
            Prior(dict.fromkeys("abc", _STANDARD)),
            lambda x: stats.norm.logpdf(x @ matrix.T - data).sum(axis=1),
        )
        white = (chains.draws - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
        _assert_uniform(stats.norm.cdf(white))
        if chains.log_evidence is not None:
            exact = stats.multivariate_normal.logpdf(data, cov=matrix @ matrix.T + np.eye(2))
            error = abs(chains.log_evidence - exact)
            assert error < _EVIDENCE_TOLERANCE, f"the log evidence is {exact:.2f}"

    def test_log_prior_and_posterior_against_a_bound(self) -> None:
        prior = Prior({"rate": {"prior": "loguniform", "low": 1e-3, "high": 1e3}, "share": _UNIT})
        chains = self._converged(
            prior, lambda x: 3 * np.log(x[:, 0]) - x[:, 0] + 5 * np.log(x[:, 1])
        )
        rate, share = np.moveaxis(chains.draws, -1, 0)
        _assert_uniform(np.stack([stats.gamma.cdf(rate, 3), share**6], axis=-1))

    def test_flat_likelihood_gives_back_a_dependent_prior(self) -> None:
        prior = Prior(
            dict.fromkeys("abcd", _UNIT),
            {"correlations": [["a", "b", 0.7]], "constraints": ["d > c"]},
        )
        chains = self._converged(prior, lambda x: np.zeros(len(x)))
        a, b, c, d = np.moveaxis(chains.draws, -1, 0)
        given_a = (stats.norm.ppf(b) - 0.7 * stats.norm.ppf(a)) / np.sqrt(1 - 0.7**2)
        _assert_uniform(np.stack([a, stats.norm.cdf(given_a), c / d, d**2], axis=-1))

    def test_nan_and_minus_infinity_rule_points_out(self) -> None:
        def log_likelihood(x: Array) -> Array:
            return np.where(x[:, 0] < 0, np.nan, 0) + np.where(x[:, 1] > 0.5, -np.inf, 0)

        chains = self._converged(Prior({"a": _STANDARD, "b": _UNIT}), log_likelihood)
        a, b = np.moveaxis(chains.draws, -1, 0)
        _assert_uniform(np.stack([2 * stats.norm.cdf(a) - 1, 2 * b], axis=-1))

    def test_separated_modes_are_weighed_or_flagged(self) -> None:
        peaks, masses = stats.norm([0.2, 0.8], [0.01, 0.02]), np.array([0.75, 0.25])
        chains = self._sample(
            Prior({"a": _UNIT}),
            lambda x: np.logaddexp.reduce(peaks.logpdf(x) + np.log(masses), axis=1),
        )
        if _trusted(chains):
            _assert_uniform((peaks.cdf(chains.draws) * masses).sum(axis=-1, keepdims=True))

    def _converged(self, prior: Prior, log_likelihood: LogLikelihood) -> Chains:
        chains = self._sample(prior, log_likelihood)
        assert _trusted(chains), f"R-hat {chains.rhat}, size {chains.ess}, doubts {chains.doubts}"
        return chains

    def _sample(self, prior: Prior, log_likelihood: LogLikelihood) -> Chains:
        """Sample, and hold the sampler to its side of the contract."""
        asked = []

        def watched(points: Array) -> Array:
            assert points.shape[1:] == (prior.dimension,), "pass points of shape (n, d)"
            asked.append(points.copy())
            return log_likelihood(points)

        chains = self.plugin.sample(prior, watched, np.random.default_rng(self.seed))
        assert chains.draws.shape[2:] == (prior.dimension,), "return draws (chain, draw, d)"
        points = np.concatenate(asked)
        assert np.isfinite(prior.log_density(points)).all(), "a point was outside the prior"
        assert np.isin(chains.flat[:, 0], points[:, 0]).all(), "a draw was never evaluated"
        return chains


def _draws(sampler: Sampler) -> Array:
    return sampler.sample(Prior({"a": _UNIT}), lambda x: x[:, 0], np.random.default_rng(0)).draws


def _trusted(chains: Chains) -> bool:
    return chains.converged() and not chains.doubts


def _assert_uniform(levels: Array) -> None:
    """Check that values (chain, draw, k) are uniform on (0, 1), by two Legendre moments."""
    assert ((levels >= 0) & (levels <= 1)).all(), "a draw is where the posterior is zero"
    centred = 2 * levels - 1
    moments = {"location": np.sqrt(3) * centred, "spread": np.sqrt(5) * (1.5 * centred**2 - 0.5)}
    for name, values in moments.items():
        errors = values.mean(axis=(0, 1)) * np.sqrt(Chains(values).ess)
        assert np.abs(errors).max() < MOST_STANDARD_ERRORS, (
            f"the {name} is wrong by {errors.round(1)} standard errors"
        )
