"""Direct sampling of a polynomial with an unknown variance, against its Student-t posterior."""

import numpy as np
import pytest

import calibrum
import hard_posteriors as hard
from problems import errors


def sample(degree, sigma):
    design = np.vander(hard.QUARTIC_X, degree + 1, increasing=True)
    wide = {"prior": "uniform", "low": -200, "high": 200}

    def polynomial(**q):
        return {"y": np.column_stack(list(q.values())) @ design.T}

    return calibrum.Study(
        parameters={f"q{k}": wide for k in range(degree + 1)} | {"sigma": sigma},
        model={"kind": "python", "function": polynomial, "vectorized": True},
        observations={"y": {"value": hard.QUARTIC_Y, "noise": {"sigma": "sigma"}}},
    ).run(progress=False)


def closed_form(degree):
    """The coefficients' means and sds, and the mean of the variance."""
    exact = hard.polynomial(degree)
    coefficients = {f"q{k}": {"mean": exact.mean[k], "sd": exact.sd[k]} for k in range(degree + 1)}
    return coefficients, exact.mean[-1]


@pytest.mark.parametrize("degree", [0, 4])
def test_jeffreys_prior(degree):
    result = sample(degree, {"prior": "loguniform", "low": 1e-6, "high": 1e3})
    reference, variance = closed_form(degree)
    assert result.verdict == "exact"
    assert max(errors(result.summary()["posterior"], reference)) < 0.06
    assert np.mean(result.posterior["sigma"] ** 2) == pytest.approx(variance, rel=0.02)


def test_a_flat_prior_on_sigma_is_told_apart():
    result = sample(4, {"prior": "uniform", "low": 1e-6, "high": 1e3})
    assert np.mean(result.posterior["sigma"] ** 2) > 1.02 * closed_form(4)[1]
