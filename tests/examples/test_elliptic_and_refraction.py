"""The elliptic and refraction examples, run as their READMEs say but with fewer runs."""

import json
import runpy
import shutil

import numpy as np
import pytest

import calibrum
from problems import ELLIPTIC, EXAMPLES, REFRACTION, is_right


def copy_example(name, tmp_path, study, old, new):
    ignored = shutil.ignore_patterns("*.out", "*.png")
    folder = shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=ignored)
    text = (folder / study).read_text()
    assert old in text
    (folder / study).write_text(text.replace(old, new))
    return folder


def test_elliptic(cli, tmp_path):
    folder = copy_example("elliptic", tmp_path, "study.toml", "budget = 600", "budget = 32")
    assert cli("run", folder / "study.toml").returncode == 3
    runs = calibrum.load(folder / "study.out").runs
    points = calibrum.Study.from_file(folder / "study.toml").prior.points(runs["parameters"])
    assert runs["outputs"]["u"][:, 10:-1:10] == pytest.approx(ELLIPTIC.predict(points))
    assert ELLIPTIC.predict(np.zeros((1, 15)))[0, 9] == pytest.approx(1.25)
    first_cell = runs["parameters"]["kappa"][:, 0] * runs["outputs"]["u"][:, 1] * 200
    assert runs["outputs"]["outflow"] == pytest.approx(first_cell + 10 / 400)


def test_refraction(cli, tmp_path, monkeypatch):
    folder = copy_example("refraction", tmp_path, "chaos.toml", "runs = 2000", "runs = 150")
    summary = json.loads(cli("run", folder / "study.toml", "--json").stdout)
    assert summary["verdict"] == "verified" and summary["fit"]["adequate"]
    assert is_right(summary["posterior"], REFRACTION.reference)
    assert list(summary["map"]["sd"].values()) == pytest.approx([2.3, 22, 8.9, 15, 10], rel=0.1)

    cli("run", folder / "chaos.toml")
    first = calibrum.load(folder / "chaos.out").read("analyses/sobol/time/first")
    assert first["v1"][0] > 0.99 and first["v3"][-1] > 0.05

    monkeypatch.syspath_prepend(folder)
    errors = runpy.run_path(str(folder / "figure.py"))["errors"]
    assert errors[1] == pytest.approx(5.7, rel=0.2) and errors[3] < errors[1] / 2
    assert (folder / "figure.png").stat().st_size > 10_000
