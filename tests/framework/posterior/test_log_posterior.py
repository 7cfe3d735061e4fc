"""The helper with which a plugin wraps another library's sampler."""

import numpy as np
import pytest
from scipy import stats

from calibrum import CalibrumError, LogPosterior, Prior

PRIOR = Prior({"a": {"prior": "uniform", "low": 0, "high": 2}})


def test_it_adds_the_prior_and_rules_points_out():
    def log_likelihood(points):
        assert ((points >= 0) & (points <= 2)).all()
        return np.where(points[:, 0] > 1, np.nan, -points[:, 0])

    density = LogPosterior(PRIOR, log_likelihood)
    found = density(np.array([[0.5], [1.5], [3.0]]))
    assert found.tolist() == pytest.approx([-0.5 - np.log(2), -np.inf, -np.inf])
    assert density(np.array([0.5])) == found[0]
    assert density(np.array([3.0])) == -np.inf


def test_starts_share_two_peaks_by_mass_and_not_by_height():
    peaks = stats.norm([0.5, 1.5], [0.05, 0.2])
    density = LogPosterior(PRIOR, lambda x: np.logaddexp.reduce(peaks.logpdf(x), axis=1))
    starts = density.starts(400, np.random.default_rng(0))
    assert len(np.unique(starts)) == 400
    assert np.mean(starts < 0.7) == pytest.approx(0.5, abs=0.1)


def test_too_few_possible_starts_are_an_error():
    density = LogPosterior(PRIOR, lambda x: np.where(x[:, 0] < 1e-3, 0, np.nan))
    with pytest.raises(CalibrumError, match="8 chains need a start, but only"):
        density.starts(8, np.random.default_rng(0))
