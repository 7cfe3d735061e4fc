"""Calibrations on the features of a pulse that a run samples at its own times."""

import numpy as np
import pytest

import calibrum
from calibrum import InputError, Series
from problems import is_right

PARAMETERS = {
    "width": {"prior": "uniform", "low": 0.3, "high": 4},
    "height": {"prior": "uniform", "low": 0, "high": 2},
}
DURATIONS = ["growth_duration", "decay_duration", "peak"]
SIGMA = [0.1, 0.2, 0.05]


def triangle(times, width, height, start=2):
    return np.interp(times - start, [0, width, 5 * width], [0, height, 0])


def flow(width, height):
    """Low flows never arrive, and wide ones never decay."""
    times = np.union1d(np.linspace(0, 12, 50 + int(40 * height)), [2, 2 + width])
    return {"h": Series(triangle(times, width, height), times)}


def reference():
    width, height = np.meshgrid(np.linspace(0.5, 1.5, 201), np.linspace(0.8, 1.6, 201))
    features = width * (1 - 0.3 / height), 2 * width, height
    terms = zip(features, (0.75, 2, 1.2), SIGMA, strict=True)
    weights = np.exp(-0.5 * sum(((f - y) / sd) ** 2 for f, y, sd in terms))
    moments = {}
    for name, grid in (("width", width), ("height", height)):
        mean = np.average(grid, weights=weights)
        moments[name] = {"mean": mean, "sd": np.average((grid - mean) ** 2, weights=weights) ** 0.5}
    return moments


def study(table, calibration=None, model=flow, **reducer):
    reducer = {"kind": "features", "threshold": 0.3, **reducer}
    return calibrum.Study(
        parameters=PARAMETERS,
        model=model,
        observations={"h": {"noise": {"sigma": SIGMA}, "reducer": reducer, **table}},
        calibration=calibration or {"budget": 120},
    )


def measured(shift):
    times = np.linspace(0, 12, 97)
    return {"value": triangle(times, 1, 1.2), "along": times + shift}


def test_adaptive_calibration_learns_features_from_runs_that_lack_some(tmp_path):
    given = study({}, measured=dict(zip(DURATIONS, (0.75, 2, 1.2), strict=True)))
    summary = given.run(tmp_path, progress=False).summary()
    assert summary["verdict"] == "verified"
    assert is_right(summary["posterior"], reference())
    assert summary["runs"]["failed"] == 0
    lacking = summary["features"]["h"]["absent"]
    runs = calibrum.load(tmp_path).read("runs/parameters")
    assert lacking["growth_duration"] == (runs["height"] <= 0.3).sum() > 0
    assert given.run(tmp_path, progress=False).summary()["runs"]["new"] == 0


def test_shifting_the_clock_leaves_durations_and_peak_alone_but_not_times():
    def flows(width, height):
        times = np.linspace(0, 12, 481)
        return {"h": Series(list(map(triangle, [times] * len(width), width, height)), times)}

    def posterior(shift, features):
        model = {"kind": "python", "function": flows, "vectorized": True}
        found = study(measured(shift), {"kind": "direct"}, model, features=features)
        return found.run(progress=False).posterior["width"]

    original = posterior(0, DURATIONS)
    assert original.mean() == pytest.approx(reference()["width"]["mean"], abs=0.01)
    np.testing.assert_allclose(posterior(0.5, DURATIONS), original, rtol=1e-6)
    assert posterior(0.5, ["peak_time", "decay_time", "peak"]).mean() > original.mean() + 0.15


def test_a_stand_in_that_could_pass_for_the_measurement_withholds_the_verdict():
    given = study({"noise": {"sigma": [0.4, 0.05]}}, measured={"decay_time": 11.5, "peak": 1.2})
    summary = given.run(progress=False).summary()
    assert summary["verdict"] == "unverified"
    assert any("decay_time did not occur" in reason for reason in summary["reasons"])


@pytest.mark.parametrize(("end", "verdict"), [(8, "unverified"), (14, "exact")])
def test_a_duration_that_the_end_of_the_run_cuts_short_withholds_the_verdict(end, verdict):
    """Durations say nothing of the start, so ruling out the late flows would be wrong."""

    def flows(start, height):
        times = np.linspace(0, end, 10 * end + 1)
        rise = times - start[:, None]
        return {"h": Series(height[:, None] * np.minimum(rise, 1.25 - rise / 4).clip(0), times)}

    reducer = {"kind": "features", "measured": {"decay_duration": 2, "peak": 1.2}}
    result = calibrum.Study(
        parameters={
            "start": {"prior": "uniform", "low": 1, "high": 7},
            "height": PARAMETERS["height"],
        },
        model={"kind": "python", "function": flows, "vectorized": True},
        observations={"h": {"noise": {"sigma": [0.2, 0.1]}, "reducer": reducer}},
    ).run(progress=False)
    assert result.verdict == verdict
    assert (abs(result.posterior["start"].mean() - 4) < 0.2) == (verdict == "exact")


def test_a_series_that_is_not_finite_gives_no_features():
    comparison = study(measured(0), features=DURATIONS).comparison
    times = np.linspace(0, 12, 97)
    values = np.tile(triangle(times, 1, 1.2), (2, 1))
    values[1, -1] = np.nan
    good, bad = comparison.predict({"h": Series(values, times)})
    assert good == pytest.approx([0.75, 2, 1.2])
    assert np.isnan(bad).all()


@pytest.mark.parametrize(
    ("table", "reducer", "message"),
    [
        ({}, {"features": DURATIONS}, "either a measured series"),
        (measured(0), {"measured": {"peak": 1}}, "either a measured series"),
        ({"value": [0, 1, 0]}, {"features": DURATIONS}, "give the series an `along`"),
        (measured(0), {"features": ["peak"]}, "3 noise values for 1"),
        (
            measured(0),
            {"features": DURATIONS, "threshold": 5},
            "does not occur in the measurements",
        ),
    ],
)
def test_bad_tables_are_refused_before_any_run(table, reducer, message):
    with pytest.raises(InputError, match=rf"observations\.h: .*{message}"):
        study(table, **reducer)
