"""Features of series, on pulses whose features are known."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import calibrum
from calibrum import InputError, RunFailed, Series

ALL = ["arrival_time", "peak_time", "peak", "decay_time", "growth_duration", "decay_duration"]
TIMES = np.array([0, 1, 2, 2.7, 3, 4.1, 6.5, 7, 10])
TRIANGLE = np.interp(TIMES, [2, 3, 7], [0, 2, 0])


def reducer(**options):
    return calibrum.create("reducer", "features", **{"threshold": 0.5, "features": ALL, **options})


def extract(values, times=TIMES, **options):
    found = reducer(**options).extract(Series([values], times))
    absent = {name for name, lacks in zip(found.names, found.absent[0], strict=True) if lacks}
    return dict(zip(found.names, found.values[0], strict=True)), absent


def test_crossings_are_interpolated_between_uneven_samples():
    found, absent = extract(TRIANGLE)
    assert list(found.values()) == pytest.approx([2.25, 3, 2, 5, 0.75, 2])
    assert not absent
    assert extract(TRIANGLE, fraction=0.25)[0]["decay_time"] == pytest.approx(6)
    assert extract(TRIANGLE[::-1], TIMES[::-1])[0] == found


def test_a_rounded_peak_is_found_between_samples_and_a_front_is_not_overshot():
    found, _ = extract(9 - (TIMES - 3.4) ** 2)
    assert (found["peak_time"], found["peak"]) == pytest.approx((3.4, 9))
    found, _ = extract(np.where(TIMES < 3, 0, 13 - TIMES))
    assert (found["peak_time"], found["peak"]) == (3, 10)


def test_smoothing_gives_the_features_of_the_averaged_pulse_whatever_the_sampling():
    """A Gaussian of sd 0.3 under a window of 0.4 is one of sd 0.5 and height 0.6."""
    times = np.sort(np.random.default_rng(0).uniform(0, 10, 5000))
    spiky = np.exp(-((times - 5) ** 2) / 0.18) + 2 * (np.abs(times - 8) < 0.01)
    names = ["peak", "peak_time", "decay_duration"]
    assert extract(spiky, times, features=names)[0]["peak_time"] == pytest.approx(8, abs=0.02)
    smooth = extract(spiky, times, features=names, smoothing=0.4)[0]
    assert list(smooth.values()) == pytest.approx([0.6, 5, np.sqrt(np.log(2) / 2)], abs=0.002)


@pytest.mark.parametrize(
    ("values", "lacking"),
    [
        (0 * TIMES, set(ALL) - {"peak"}),
        (0.2 * TRIANGLE, set(ALL) - {"peak"}),
        (TIMES, set(ALL) - {"peak", "arrival_time"}),
        (np.interp(TIMES, [2, 3, 7], [0, 2, 1.5]), {"decay_time", "decay_duration"}),
        (TRIANGLE + 0.6, {"arrival_time", "growth_duration"}),
    ],
    ids=["dry", "below the threshold", "still rising", "a deposit", "already there"],
)
def test_a_feature_that_does_not_occur_is_flagged_and_counts_as_the_end(values, lacking):
    found, absent = extract(values, TIMES + 100)
    assert absent == lacking
    assert all(found[name] == (110 if name.endswith("time") else 10) for name in absent)
    with pytest.raises(InputError, match="does not occur in the measurements"):
        reducer().measure(Series([values], TIMES))


def test_a_horizon_censors_runs_and_measurements_alike():
    found, absent = extract(TRIANGLE, horizon=4)
    assert (found["decay_time"], absent) == (4, {"decay_time"})
    given = reducer(features=None, horizon=4, measured={"decay_time": "never", "peak": 7})
    assert given.measure(None).values.tolist() == [[4, 7]]
    with pytest.raises(RunFailed, match="short of the horizon 20"):
        extract(0 * TIMES, horizon=20)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(-3, 9), min_size=2, max_size=12), st.integers(-1000, 1000))
def test_any_series_has_finite_features_that_follow_its_clock(values, shift):
    times = np.arange(len(values)) ** 1.3
    found, absent = extract(values, times)
    moved, still_absent = extract(values, times + shift)
    assert absent == still_absent
    assert moved == pytest.approx({n: v + shift * n.endswith("time") for n, v in found.items()})
    assert np.isfinite(list(found.values())).all()


def test_a_users_function_adds_features(tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def area(t, h): return {'area': np.trapezoid(h, t) if h.any() else None}\n"
    )
    options = {"function": f"{tmp_path / 'own.py'}:area", "features": ["area", "peak"]}
    assert extract(TRIANGLE, **options)[0] == pytest.approx({"area": 5, "peak": 2})
    assert extract(0 * TIMES, horizon=9, **options) == ({"area": 9, "peak": 0}, {"area"})
    with pytest.raises(RunFailed, match="area does not occur"):
        extract(0 * TIMES, **options)
    with pytest.raises(InputError, match=r"returned 3\.0; expected"):
        extract(TRIANGLE, function=lambda t, h: 3.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["peak_tim"]}, "did you mean 'peak_time'"),
        ({"threshold": None}, "arrival_time needs a `threshold`"),
        ({"features": None}, "list some `features`"),
        ({"features": ["peak", "peak"]}, "twice"),
        ({"measured": {"peak": 1}}, "'arrival_time' has no value"),
        ({"function": "area"}, "a file and a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        reducer(**options)
