"""Effective sample size and R-hat, against ArviZ and against theory."""

import numpy as np
import pytest
from scipy.signal import lfilter

from calibrum.numerics.diagnostics import diagnose


def autoregressive(correlation, shape, seed=0):
    noise = np.random.default_rng(seed).standard_normal(shape)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=1)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("shape", [(4, 1000, 1), (2, 101, 1), (64, 30, 1)])
@pytest.mark.parametrize("correlation", [-0.5, 0, 0.6, 0.99])
@pytest.mark.parametrize(
    "change",
    [np.exp, np.round, lambda x: x + np.arange(len(x))[:, None, None] / len(x)],
    ids=["skewed", "tied", "apart"],
)
def test_agrees_with_arviz(shape, correlation, change):
    import arviz

    draws = change(autoregressive(correlation, shape))
    assert diagnose(draws)[0][0] == pytest.approx(arviz.ess(draws[..., 0]), rel=0.01)
    assert diagnose(draws)[1][0] == pytest.approx(arviz.rhat(draws[..., 0]), rel=1e-4)


def test_effective_size_of_an_autoregression():
    sizes = diagnose(autoregressive(0.8, (8, 20_000, 3)))[0]
    assert sizes == pytest.approx(160_000 * 0.2 / 1.8, rel=0.08)


def test_rhat_sees_unequal_spreads_and_a_shared_trend():
    draws = autoregressive(0, (4, 1000, 3))
    draws[0, :, 1] *= 3
    draws[..., 2] += np.linspace(0, 2, 1000)
    assert (diagnose(draws)[1] > 1.05).tolist() == [False, True, True]


def test_draws_that_cannot_be_judged_get_the_worst_values():
    draws = autoregressive(0, (4, 50, 3))
    draws[..., 0], draws[1, 7, 1] = 2.0, np.nan
    assert diagnose(draws)[0][:2].tolist() == [0, 0]
    assert np.isinf(diagnose(draws)[1]).tolist() == [True, True, False]
    assert np.isinf(diagnose(draws[:, :3])[1]).all()
