import numpy as np
import pytest
from scipy.special import gamma, kv

from calibrum_plugins.numerics.kernels import KERNELS, dot_product


@pytest.mark.parametrize(
    ("name", "nu"), [("exponential", 0.5), ("matern-3/2", 1.5), ("matern-5/2", 2.5)]
)
def test_matern_kernels_match_the_bessel_form(name, nu):
    r = np.geomspace(1e-3, 10, 40)
    z = np.sqrt(2 * nu) * r
    assert KERNELS[name].value(r**2) == pytest.approx(2 ** (1 - nu) / gamma(nu) * z**nu * kv(nu, z))


@pytest.mark.parametrize("name", KERNELS)
def test_decay_gives_the_derivative_by_a_log_length(name):
    kernel, x = KERNELS[name], np.random.default_rng(1).normal(size=(6, 2))
    length, nudge = np.array([0.7, 2.0]), np.exp([1e-6, 0])
    difference = kernel.matrix(x, x, length * nudge) - kernel.matrix(x, x, length / nudge)
    shares = ((x[:, None] - x) / length) ** 2
    derivative = kernel.decay(shares.sum(axis=-1)) * shares[..., 0]
    assert derivative == pytest.approx(difference / 2e-6, abs=1e-8)


def test_close_points_far_from_the_origin_keep_their_distance():
    times = 1.7e9 + np.array([0.0, 1.0])
    assert KERNELS["squared-exponential"].matrix(times, times)[0, 1] == pytest.approx(np.exp(-0.5))


def test_dot_product():
    assert dot_product(np.array([1.0, 3.0]), np.array([5.0]), 2.0).tolist() == [[-3], [3]]
