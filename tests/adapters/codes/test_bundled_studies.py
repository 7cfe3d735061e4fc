"""The basin and the flume on their bundled solvers, with fewer runs than the examples make."""

import runpy
import sys

import numpy as np
import pytest

import calibrum


def draw_figure(result, monkeypatch):
    folder = result.path.parents[1]
    (folder / "figure.png").unlink(missing_ok=True)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "argv", ["figure.py", str(result.path.parent)])
    runpy.run_path(folder / "figure.py")
    assert (folder / "figure.png").stat().st_size > 10_000


def test_the_basins_maps_agree_with_plain_sampling(example, examples, monkeypatch):
    result = example("basin/study.toml", {"runs = 256": "runs = 96"})
    solve = runpy.run_path(examples / "basin/columns.py")["peak_velocity"]
    prior = calibrum.Study.from_file(examples / "basin/study.toml").prior
    points = calibrum.create("design", "sobol", runs=128).points(prior, np.random.default_rng(5))
    peaks = np.array([solve(*point) for point in points])
    moments = result.read("analyses/moments/peak")
    assert moments["mean"] == pytest.approx(peaks.mean(axis=0), rel=0.005)
    assert moments["sd"] == pytest.approx(peaks.std(axis=0), rel=0.07)
    chances = result.read("analyses/intervals/peak/probability")
    assert sum(chances.values()) == pytest.approx(1)
    assert chances["6 to 7"] == pytest.approx(np.mean((peaks >= 6) & (peaks < 7), axis=0), abs=0.1)
    total = result.read("analyses/sobol/peak/total")
    assert total["shift"][0] > 0.5 > total["shift"][19]
    draw_figure(result, monkeypatch)


def test_the_flume_rules_out_a_very_loose_mixture(example, examples, monkeypatch):
    calibrum.Study.from_file(examples / "debris_flow/study_durations.toml")
    result = example("debris_flow/study.toml", {"budget = 4000": "budget = 32"}, status=3)
    assert result.summary()["posterior"]["m_crit"]["q95"] < 0.645
    draw_figure(result, monkeypatch)
