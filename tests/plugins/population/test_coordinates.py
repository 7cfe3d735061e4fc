"""The samplers' coordinates are invertible, and their Jacobian is right."""

import numpy as np
import pytest

from calibrum import Prior
from calibrum_plugins.population.coordinates import Coordinates

PRIOR = Prior(
    {
        "driver": {"prior": "normal", "mean": 1, "sd": 2},
        "bent": {"prior": "uniform", "low": -500, "high": 500},
        "funnelled": {"prior": "lognormal", "median": 3, "log_sd": 2},
        "uninformed": {"prior": "loguniform", "low": 1, "high": 9},
    }
)


@pytest.mark.parametrize("seed", range(5))
def test_fitted_coordinates_are_invertible_and_make_the_points_normal(seed):
    t, a, b, c = np.random.default_rng(seed).standard_normal((4, 2000))
    uninformed = PRIOR.axes[3].from_normal(c)
    points = np.column_stack([t, 3 * t**2 + a, np.exp(0.1 * b * np.exp(0.7 * t)), uninformed])
    coordinates = Coordinates.suited_to(PRIOR, points)
    positions, log_jacobian = coordinates.positions(points)

    again, same = coordinates.points(positions)
    assert again == pytest.approx(points)
    assert same == pytest.approx(log_jacobian)
    steps = 1e-7 * np.eye(4)
    slopes = [coordinates.points(positions[0] + sign * steps)[0] / 2e-7 for sign in (1, -1)]
    assert np.linalg.slogdet(slopes[0] - slopes[1])[1] == pytest.approx(log_jacobian[0], abs=1e-5)
    standard = (positions - positions.mean(axis=0)) / positions.std(axis=0)
    assert (standard**4).mean(axis=0) == pytest.approx(3, abs=0.5)
