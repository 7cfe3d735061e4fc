"""Dakota drivers, against files that Dakota wrote and against Dakota itself."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from calibrum import RunFailed, Study
from calibrum_adapters.protocols.dakota import Dakota, read_results

RECORDED = Path(__file__).parent / "recorded"
VALUES = {"x1": 0.1, "a_very_long_descriptor_name": -1234.5678e-9}
SETTINGS = {
    "command": ["./driver.sh"],
    "responses": {"f": 1, "g": 2},
    "state": {"cells": 40, "mesh": "coarse"},
    "components": ["mesh.dat", "two words"],
}
# It reads by position, and counts on what Dakota puts in the environment.
DRIVER = """#!/bin/sh
test "$1" = "$DAKOTA_PARAMETERS_FILE" && helper.sh "$1" > "$2"
"""
HELPER = """#!/bin/sh
awk 'NR == 2 {b = $1} NR == 3 {a = $1}
  END {printf "%.17g f\\n%.17g\\n%.17g\\n", b - a * a, a, b}' $1
"""


@pytest.mark.parametrize("form", ["standard", "aprepro"])
def test_the_parameters_file_is_the_one_that_dakota_writes(form):
    written = Dakota(**SETTINGS, format=form).parameters_text(VALUES, 1)
    assert written == (RECORDED / f"{form}.txt").read_text()


def test_values_keep_every_digit_and_vectors_are_numbered():
    values = {"x": 0.1 + 0.2, "k": np.array([1 / 3, 1e-300])}
    expected = {"x": 0.1 + 0.2, "k_1": 1 / 3, "k_2": 1e-300}
    lines = Dakota(**SETTINGS).parameters_text(values, 1).splitlines()[1:4]
    assert {tag: float(value) for value, tag in map(str.split, lines)} == expected
    document = json.loads(Dakota(**SETTINGS, format="json").parameters_text(values, 1))
    assert {entry["label"]: entry["value"] for entry in document["variables"][:3]} == expected


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n-2\n",
        "  1.5D+00 f\r\n  -2.0e0 g",
        "1.5 lift -2 drag\n[ 1 2 ]\n[[ 1 2 3 4 ]]\n",
        "-2 g\n1.5 f\n",
        '{"functions": {"g": -2, "f": 1.5}}',
    ],
)
def test_results(tmp_path, text):
    (tmp_path / "out").write_text(text)
    assert read_results(tmp_path / "out", ["f", "g"]) == [1.5, -2]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("FAIL\n", "reported a failure"),
        ('{"fail": "true"}', "reported a failure"),
        ('{"functions": {"f": 1}}', "lacks 'g'"),
        ("1 f\n", "1 values for 2"),
        ("1 2 3", "3 values for 2"),
        ("1\nnan\n", "line 2: 'nan'"),
        ("1\n**** g\n", r"line 2: '\*"),
    ],
)
def test_bad_results_fail_the_run(tmp_path, text, reason):
    (tmp_path / "out").write_text(text)
    with pytest.raises(RunFailed, match=reason):
        read_results(tmp_path / "out", ["f", "g"])


@pytest.fixture
def runs(tmp_path):
    for name, text in {"driver.sh": DRIVER, "helper.sh": HELPER}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "study.toml").write_text("""
        parameters.b = { prior = "uniform", low = -2, high = 2 }
        parameters.a = { prior = "uniform", low = 5, high = 6 }
        model = { kind = "dakota", command = ["driver.sh"], responses = { f = 1, g = 2 } }
        design = { kind = "lhs", runs = 4 }
    """)
    return Study.from_file(tmp_path / "study.toml").run(progress=False).runs


def test_a_driver_runs_unchanged(runs):
    a, b = runs["parameters"]["a"], runs["parameters"]["b"]
    assert_allclose(runs["outputs"]["f"], b - a**2, rtol=1e-15)
    assert runs["outputs"]["g"].tolist() == np.column_stack([a, b]).tolist()


@pytest.mark.needs("dakota")
@pytest.mark.skipif(not shutil.which("dakota"), reason="Dakota is not installed")
def test_dakota_gets_the_same_responses_from_the_same_driver(runs, tmp_path):
    points = np.column_stack([runs["parameters"]["b"], runs["parameters"]["a"]]).ravel().tolist()
    (tmp_path / "dakota.in").write_text(f"""
        environment tabular_data output_precision 16
        method list_parameter_study list_of_points {" ".join(map(repr, points))}
        variables continuous_design 2 descriptors 'b' 'a'
        interface fork analysis_drivers 'driver.sh'
        responses response_functions 3 no_gradients no_hessians
    """)
    subprocess.run(["dakota", "dakota.in"], cwd=tmp_path, check=True, capture_output=True)
    theirs = np.loadtxt(tmp_path / "dakota_tabular.dat", skiprows=1, usecols=(4, 5, 6))
    assert_allclose(np.column_stack([runs["outputs"]["f"], runs["outputs"]["g"]]), theirs, 1e-14)
