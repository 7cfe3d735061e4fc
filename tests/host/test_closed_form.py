"""Direct sampling of a polynomial with an unknown variance, against its Student-t posterior."""

import numpy as np
import pytest

import calibrum
from problems import errors

X = (np.arange(30) + 0.5) / 30
MEASURED = np.random.default_rng(0).normal(np.polyval([-3.2, -3.3, 7.5, -2, 10], X), 0.1)


def sample(degree, sigma):
    design = np.vander(X, degree + 1, increasing=True)
    wide = {"prior": "uniform", "low": -200, "high": 200}

    def polynomial(**q):
        return {"y": np.column_stack(list(q.values())) @ design.T}

    return calibrum.Study(
        parameters={f"q{k}": wide for k in range(degree + 1)} | {"sigma": sigma},
        model={"kind": "python", "function": polynomial, "vectorized": True},
        observations={"y": {"value": MEASURED, "noise": {"sigma": "sigma"}}},
    ).run(progress=False)


def closed_form(degree):
    """The coefficients' means and sds, and the mean of the variance."""
    design = np.vander(X, degree + 1, increasing=True)
    best, (squares,), *_ = np.linalg.lstsq(design, MEASURED)
    variance = squares / (len(X) - degree - 3)
    sds = np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))
    return {f"q{k}": {"mean": best[k], "sd": sds[k]} for k in range(degree + 1)}, variance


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
