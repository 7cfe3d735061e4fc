"""Dakota drivers, against files that Dakota wrote and against Dakota itself."""

import json
import os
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


def test_a_label_may_start_with_a_digit(tmp_path):
    (tmp_path / "out").write_text("3 1st_mode\n4 2nd_mode\n")
    assert read_results(tmp_path / "out", ["1st_mode", "2nd_mode"]) == [3, 4]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("FAIL\n", "reported a failure"),
        ('{"fail": "true"}', "reported a failure"),
        ('{"functions": {"f": 1}}', "lacks 'g'"),
        ('{"functions": {"f": 1, "g": null}}', "'g' is None, which is not a number"),
        ('{"functions": {"f": NaN, "g": 1}}', "'f' is nan"),
        ('{"functions": {"f": 1', "not valid JSON"),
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


def test_a_change_to_a_program_that_the_driver_calls_makes_new_runs(runs, tmp_path):
    def new_runs():
        study = Study.from_file(tmp_path / "study.toml")
        return study.run(progress=False).summary()["runs"]["new"]

    (tmp_path / "plot.sh").touch(0o755)
    assert new_runs() == 0
    (tmp_path / "helper.sh").write_text(HELPER.replace("b - a", "b + a"))
    assert new_runs() == 4


@pytest.fixture
def installation():
    if not (dakota := shutil.which("dakota")):
        pytest.skip("Dakota is not installed")
    return Path(dakota).resolve().parents[1]


def dakota_responses(folder, parameters, interface, responses):
    """What Dakota itself gets from a driver at the same points."""
    points = np.column_stack(list(parameters.values())).ravel().tolist()
    (folder / "dakota.in").write_text(f"""
        environment tabular_data output_precision 16
        method list_parameter_study list_of_points {" ".join(map(repr, points))}
        variables continuous_design 2 descriptors {" ".join(map(repr, parameters))}
        interface fork {interface}
        responses {responses} no_hessians
    """)
    subprocess.run(["dakota", "dakota.in"], cwd=folder, check=True, capture_output=True)
    return np.genfromtxt(folder / "dakota_tabular.dat", skip_header=1)[:, 4:].squeeze()


@pytest.mark.needs("dakota")
@pytest.mark.parametrize("form", ["standard", "aprepro"])
def test_the_recorded_files_are_those_that_dakota_writes(installation, tmp_path, form):
    text = (RECORDED / "dakota.in").read_text()
    (tmp_path / "dakota.in").write_text(
        text.replace("  fork", f"fork {form}".removesuffix("standard"))
    )
    (tmp_path / "driver.sh").write_text('#!/bin/sh\necho 1 2 3 > "$2"\n')
    (tmp_path / "driver.sh").chmod(0o755)
    subprocess.run(["dakota", "dakota.in"], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "params.in.1").read_text() == (RECORDED / f"{form}.txt").read_text()


@pytest.mark.needs("dakota")
def test_dakota_gets_the_same_responses_from_the_same_driver(installation, runs, tmp_path):
    parameters = {name: runs["parameters"][name] for name in "ba"}
    responses = "response_functions 3 no_gradients"
    theirs = dakota_responses(tmp_path, parameters, "analysis_drivers 'driver.sh'", responses)
    assert_allclose(np.column_stack([runs["outputs"]["f"], runs["outputs"]["g"]]), theirs, 1e-13)


@pytest.mark.needs("dakota")
@pytest.mark.parametrize(
    ("example", "driver", "form"),
    [("bash", "simulator_script.sh", "standard"), ("Python/di", "driver.py", "aprepro")],
)
def test_the_drivers_that_come_with_dakota(
    installation, tmp_path, monkeypatch, example, driver, form
):
    """One calls dprepro, and the other Dakota's Python module. Both solve Rosenbrock's function."""
    drivers = installation / "share/dakota/examples/official/drivers"
    shutil.copytree(drivers / example, tmp_path, dirs_exist_ok=True)
    (tmp_path / "templatedir").mkdir(exist_ok=True)
    monkeypatch.setenv("PATH", str(installation / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    model = {"kind": "dakota", "command": [driver], "contents": "templatedir", "format": form}
    study = Study(
        parameters={name: {"prior": "uniform", "low": -2, "high": 2} for name in ("x1", "x2")},
        model=model | {"responses": ["obj_fn"]},
        design={"kind": "lhs", "runs": 2},
    )
    runs = study.run(progress=False).runs
    x1, x2 = runs["parameters"]["x1"], runs["parameters"]["x2"]
    assert_allclose(runs["outputs"]["obj_fn"], 100 * (x2 - x1**2) ** 2 + (1 - x1) ** 2, 1e-6)
    links = "work_directory link_files 'templatedir/*'" * (example == "bash")
    interface, responses = f"analysis_drivers '{driver}' {links}", "objective_functions 1"
    theirs = dakota_responses(
        tmp_path, {"x1": x1, "x2": x2}, interface, f"{responses} analytic_gradients"
    )
    assert_allclose(runs["outputs"]["obj_fn"], theirs, 1e-9)
