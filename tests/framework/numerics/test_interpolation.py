import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from calibrum import RunFailed, Series, interpolate


@pytest.mark.parametrize("seed", range(10))
def test_a_batch_in_any_order_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.normal(size=rng.integers(2, 30)))
    values = rng.normal(size=(2, 3, len(times)))
    wanted = np.append(rng.uniform(times[0], times[-1], 20), times[[0, -1, 0]])
    expected = np.apply_along_axis(lambda row: np.interp(wanted, times, row), -1, values)
    index = np.arange(len(times))
    for order in (index, index[::-1], rng.permutation(np.tile(index, 2))):
        assert_allclose(interpolate(Series(values[..., order], times[order]), wanted), expected)


def test_a_repeated_coordinate_is_a_jump():
    times, values = np.array([0, 1, 1, 2]), np.array([0, 1, 5, 6])
    assert_array_equal(interpolate(Series(values, times), [0.5, 1, 1.5]), [0.5, 5, 5.5])
    assert_array_equal(interpolate(Series(values[::-1], times[::-1]), [0.5, 1.5]), [0.5, 5.5])


def test_two_curves_in_one_column_are_refused():
    with pytest.raises(RunFailed, match="different values at the coordinate 0"):
        interpolate(Series([1, 2, 7, 8], [0, 1, 0, 1]), [0.5])


@pytest.mark.parametrize(
    ("have", "near", "far"),
    [
        ([0, 0.1, 0.33333], 1 / 3, 0.334),
        ([1e-12, 1, 2], 0, -0.01),
        ([0.1, 0.2, 830], 0.099999, 0.05),
        ([1.7e9, 1.7e9 + 60, 1.7e9 + 120], 1.7e9 + 120.001, 1.7e9 + 121),
        ([5, 5, 5], 5.00001, 5.01),
    ],
)
def test_only_print_rounding_is_forgiven_at_the_ends(have, near, far):
    series = Series([4, 9, 4], have)
    assert interpolate(series, [near]) == [4]
    with pytest.raises(RunFailed, match=r"covers .* to .*, but is wanted from"):
        interpolate(series, [far])


@pytest.mark.parametrize("span", [[[1, 2, 3]], [[1, 0, 0], [0, 1e3, 0]], np.eye(3)])
def test_scattered_points_on_a_line_in_a_plane_or_in_space(span):
    rng, slope = np.random.default_rng(0), np.array([2, -1e-3, 0.5])
    have = 5e5 + rng.uniform(-1, 1, (80, len(span))) @ span
    wanted = np.vstack([have[[7, 3]], 5e5 + rng.uniform(-0.3, 0.3, (9, len(span))) @ span])
    series = Series([(have - 5e5) @ slope, np.ones(80)], have)
    assert_allclose(interpolate(series, wanted), [(wanted - 5e5) @ slope, np.ones(11)], atol=1e-7)
    with pytest.raises(RunFailed, match="outside"):
        interpolate(series, have[:1] + np.array([0, 0, 7]))


def test_two_probes_match_despite_print_rounding():
    series = Series([1, 2], [[0.333333, 0.5], [0.666667, 0.25]])
    assert_array_equal(interpolate(series, [[2 / 3, 0.25], [1 / 3, 0.5]]), [2, 1])
