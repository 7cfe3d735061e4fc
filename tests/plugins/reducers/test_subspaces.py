"""The linear reducers, against dense textbook formulas."""

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import calibrum
from calibrum import NoiseRoot, Snapshots
from calibrum_plugins.reducers import grassmann
from calibrum_plugins.reducers.kullback_leibler import Divergence

OPTIMAL = ["mutual-information", "kullback-leibler", "expected-kullback-leibler"]


class Linear:
    """y = B q + 1 + e, with unequal priors and correlated, unequal noise."""

    def __init__(self, seed=0, m=60, d=6, noise=1.0):
        rng = self.rng = np.random.default_rng(seed)
        x = np.sort(rng.uniform(-1, 1, m))
        self.b = np.polynomial.chebyshev.chebvander(x, d - 1)
        self.mean, sd = rng.standard_normal(d), 1 / np.arange(1, d + 1)
        self.c_q, self.c_a = np.diag(sd**2), self.b * sd**2 @ self.b.T
        scale = noise * 0.3 * 10**x
        self.c_e = np.outer(scale, scale) * np.exp(-np.abs(x[:, None] - x) / 0.1)
        lower = np.linalg.cholesky(self.c_e)
        self.prior = calibrum.Prior(
            {f"q{k}": scipy.stats.norm(self.mean[k], sd[k]) for k in range(d)}
        )
        self.y = self.b @ self.prior.sample(1, rng)[0] + 1 + lower @ rng.standard_normal(m)
        points = self.prior.sample(d + 3, rng)
        outputs = points @ self.b.T + 1
        self.snapshots = Snapshots(outputs, points, x, self.prior, self.y, NoiseRoot.of(lower))

    def fit(self, kind, **options):
        return calibrum.create("reducer", kind, **options).fit(self.snapshots)

    def weights(self, kind, **options):
        return self.fit(kind, **options).weights(self.y)

    def posterior(self, v=None):
        v = np.eye(len(self.y)) if v is None else v
        seen = np.linalg.solve(v.T @ self.c_e @ v, v.T @ self.b)
        covariance = np.linalg.inv(np.linalg.inv(self.c_q) + seen.T @ v.T @ self.b)
        residual = self.y - 1 - self.b @ self.mean
        return self.mean + covariance @ seen.T @ v.T @ residual, covariance

    def divergence(self, v):
        (full_mean, full), (mean, covariance) = self.posterior(), self.posterior(v)
        ratio, error = np.linalg.solve(covariance, full), full_mean - mean
        distance = error @ np.linalg.solve(covariance, error)
        return (np.trace(ratio) - len(mean) + distance - np.linalg.slogdet(ratio)[1]) / 2


def angle(left, right):
    return scipy.linalg.subspace_angles(left, right).max()


@pytest.mark.parametrize("kind", OPTIMAL)
@pytest.mark.parametrize("noise", [1.0, 1e-4])
def test_rank_d_gives_the_full_posterior_and_one_less_does_not(kind, noise):
    problem = Linear(m=500, d=30, noise=noise)
    full_mean, full = problem.posterior()
    mean, covariance = problem.posterior(problem.weights(kind, rank=30))
    assert np.abs(mean - full_mean).max() < 1e-8 * np.abs(full_mean).max()
    assert np.abs(covariance - full).max() < 1e-8 * np.abs(full).max()
    short = problem.posterior(problem.weights("mutual-information", rank=29))[1]
    assert np.abs(short - full).max() > 1e-5 * np.abs(full).max()


def test_pca_at_rank_d_loses_information_under_unequal_noise():
    problem = Linear()
    assert problem.divergence(problem.weights("pca", rank=6)) > 0.1


@pytest.mark.parametrize("kind", ["mutual-information", "expected-kullback-leibler"])
def test_subspace_and_error_estimate_follow_the_generalised_eigenproblem(kind):
    problem = Linear()
    values, vectors = scipy.linalg.eigh(problem.c_a + problem.c_e, problem.c_e)
    reduction = problem.fit(kind, rank=3)
    assert angle(reduction.weights(problem.y), vectors[:, -3:]) < 1e-7
    details = dict(reduction.details())
    assert details.pop("spectrum") == pytest.approx(np.sqrt(values[:-7:-1] - 1))
    assert details == pytest.approx(
        {
            "linear": True,
            "information": np.log(values).sum() / 2,
            "information_lost": np.log(values[:-3]).sum() / 2,
        }
    )


@pytest.mark.parametrize("tolerance", [1e-6, 0.1, 0.5, 2.0])
def test_tolerance_picks_the_lowest_rank_that_meets_it(tolerance):
    problem = Linear()
    reduction = problem.fit("mutual-information", tolerance=tolerance)
    rank = reduction.weights(problem.y).shape[1]
    assert reduction.details()["information_lost"] <= tolerance
    if rank > 1:
        lower = problem.fit("mutual-information", rank=rank - 1)
        assert lower.details()["information_lost"] > tolerance


@pytest.mark.parametrize("of", ["outputs", "observations"])
def test_pca_keeps_the_dominant_eigenvectors(of):
    problem = Linear()
    covariance = problem.c_a + (of == "observations") * problem.c_e
    assert (
        angle(problem.weights("pca", rank=4, of=of), np.linalg.eigh(covariance)[1][:, -4:]) < 1e-6
    )


@pytest.mark.parametrize(("seed", "rank", "noise"), [(0, 1, 1), (1, 3, 1), (2, 5, 1), (3, 3, 0.01)])
def test_kullback_leibler_is_a_minimum_among_all_subspaces(seed, rank, noise):
    problem = Linear(seed, noise=noise)
    v = problem.weights("kullback-leibler", rank=rank)
    best = problem.divergence(v)
    assert best < problem.divergence(problem.weights("mutual-information", rank=rank)) - 1e-3
    for _ in range(20):
        nudge = 1e-4 * np.abs(v).mean() * problem.rng.standard_normal(v.shape)
        assert min(problem.divergence(v + nudge), problem.divergence(v - nudge)) > best - 1e-6


def test_trust_region_reaches_the_closed_form_of_the_expected_divergence():
    """Averaged over data, KL is half the log-determinant that the posterior's precision lacks."""
    rng = np.random.default_rng(0)
    gains = np.eye(9, 6) * [30, 9, 4, 2, 1, 0.3]

    def expected(v):
        precision = np.eye(6) + gains.T @ v @ v.T @ gains
        gradient = -gains @ np.linalg.solve(precision, gains.T @ v)
        return -np.linalg.slogdet(precision)[1] / 2, gradient

    start = np.linalg.qr(rng.standard_normal((9, 3)))[0]
    assert angle(grassmann.minimise(expected, start), np.eye(9, 3)) < 1e-4

    data = rng.standard_normal((3000, 6)) @ gains.T + rng.standard_normal((3000, 9))
    average = np.mean([Divergence(gains, y)(start)[0] for y in data])
    assert average == pytest.approx(expected(start)[0] - expected(np.eye(9))[0], rel=0.03)


def test_expected_divergence_of_a_nonlinear_model_counts_the_nonlinearity_as_noise():
    problem = Linear(m=25, d=4)
    points = problem.prior.sample(300, problem.rng)
    outputs = np.exp((points - problem.mean) @ problem.b.T)
    snapshots = Snapshots(outputs, points, None, problem.prior, problem.y, problem.snapshots.noise)
    reduction = calibrum.create("reducer", "expected-kullback-leibler", rank=2).fit(snapshots)
    joint = np.cov(np.hstack([outputs, points]).T)
    c_y, c_aq = joint[:25, :25] + problem.c_e, joint[:25, 25:]
    rest = c_y - c_aq @ np.linalg.solve(joint[25:, 25:], c_aq.T)
    v = reduction.weights(problem.y)
    assert angle(v, scipy.linalg.eigh(c_y, rest)[1][:, -2:]) < 1e-7
    assert angle(v, scipy.linalg.eigh(c_y, problem.c_e)[1][:, -2:]) > 0.01
    assert not reduction.details()["linear"]


def test_a_reduction_maps_back_and_can_be_restored():
    problem = Linear()
    reducer, outputs = calibrum.create("reducer", "mutual-information"), problem.snapshots.outputs
    restored = reducer.restore(problem.fit("mutual-information", rank=6).state())
    np.testing.assert_allclose(restored.expand(restored.reduce(outputs)), outputs, atol=1e-10)
