"""The tests that every prior passes."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from calibrum import Marginal, Prior, Tree
from calibrum.testing.assertions import assert_close, assert_rowwise, assert_shape
from calibrum.testing.conformance import Conformance

_LEVELS = np.linspace(0.01, 0.99, 99)


class PriorConformance(Conformance[Marginal]):
    """The density, the cdf and the quantiles must describe one distribution."""

    def probe(self) -> Callable[[Marginal], Tree]:
        return _tabulate

    def test_acts_on_each_element(self) -> None:
        levels = _LEVELS.reshape(-1, 3)
        x = self.plugin.quantile(levels.copy())
        for name, given in {"quantile": levels, "cdf": x, "log_density": x}.items():
            function = getattr(self.plugin, name)
            assert_shape(function(given.copy()), given.shape, f"the result of `{name}`")
            assert_rowwise(function, given, f"`{name}`")

    def test_quantile_inverts_cdf(self) -> None:
        found = self.plugin.cdf(self.plugin.quantile(_LEVELS))
        assert_close(found, _LEVELS, "cdf(quantile(p)) must be p", 1e-6)

    def test_density_integrates_to_cdf(self) -> None:
        x = self.plugin.quantile(np.linspace(0.01, 0.99, 20_001))
        masses = np.exp(self.plugin.log_density((x[1:] + x[:-1]) / 2)) * np.diff(x)
        expected = self.plugin.cdf(x[1:]) - 0.01
        assert_close(masses.cumsum(), expected, "the density must integrate to the cdf", 1e-3)

    def test_nothing_lies_beyond_the_bounds(self) -> None:
        with np.errstate(all="ignore"):
            low, first, last, high = self.plugin.quantile(np.array([0, 1e-9, 1 - 1e-9, 1]))
            assert low <= first < last <= high, "levels 0 and 1 must give the bounds, or infinity"
            assert low >= 0 or not self.plugin.logarithmic, "a logarithmic prior must be positive"
            beyond = np.array([low, high]) + np.array([-0.1, 0.1]) * (last - first)
            bounded = np.isfinite(beyond)
            density = self.plugin.log_density(beyond[bounded])
            cdf = self.plugin.cdf(beyond[bounded])
        assert np.all(density == -np.inf), "outside the bounds the log density is minus infinity"
        assert np.array_equal(cdf, np.arange(2)[bounded]), "outside the bounds the cdf is 0 or 1"

    def test_normal_scores_match_quantiles(self) -> None:
        prior, scores = self.plugin, np.linspace(-3, 3, 13)
        x = prior.quantile(ndtr(scores))
        assert_close(prior.from_normal(scores), x, "`from_normal` must match `quantile`", 1e-6)
        assert_close(prior.to_normal(x), scores, "`to_normal` must invert `from_normal`", 1e-5)

    def test_stored_values_give_back_their_points(self) -> None:
        prior = Prior({"x": self.plugin, "y": {"prior": "normal", "mean": 0, "sd": 1}})
        points = prior.sample(20, np.random.default_rng(0))
        found = prior.points(prior.values(points))
        assert_close(found, points, "`coordinates` must invert `value`, or no run is reused", 1e-6)


def _tabulate(prior: Marginal) -> Tree:
    x = prior.quantile(_LEVELS)
    return {"quantile": x, "cdf": prior.cdf(x), "log_density": prior.log_density(x)}
