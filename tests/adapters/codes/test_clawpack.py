"""D-Claw and GeoClaw: recorded runs, and the programs themselves where they are installed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import calibrum
from calibrum import RunFailed

HEADER = "# gauge_id= 1\n# Stationary gauge\n# level, time, q[  1  3], eta, aux[  1]\n"
FAILURES = {
    "nan": ({"kref": -1e-5, "num_cells_1": 76}, "became NaN at t = "),
    "steps_max": ({"steps_max": 20}, "used all of steps_max by t = 0."),
    "bad_grid": ({"num_cells_2": 2}, "need finer domain"),
    "missing_input": ({}, "You must provide a file auxinit_dclaw.data"),
}


def read_gauge(folder, value, file="gauge00001.txt"):
    return calibrum.create("reader", "clawpack-gauge", file=file, value=value).read(folder)


@pytest.fixture
def flume(examples):
    return {"case": examples / "debris_flow/dclaw", "outputs": {"h": "gauge00032.txt"}}


def test_a_recorded_run_is_read(run_once, replay, recorded, flume):
    depth = run_once("dclaw", command=replay("dclaw/good"), **flume).outputs()["h"]
    table = np.loadtxt(recorded / "dclaw/good/gauge00032.txt")
    assert np.array_equal([depth.along, depth.values], table[:, 1:3].T)
    pressure = read_gauge(recorded / "dclaw/good", "pb", "gauge00032.txt")
    assert np.array_equal(pressure.values, table[:, 6])


@pytest.mark.parametrize("name", FAILURES)
def test_a_recorded_failure_that_exits_with_0_fails_the_run(run_once, replay, flume, name):
    run = run_once("dclaw", command=replay(f"dclaw/{name}"), **flume)
    assert run.status == "failed"
    assert FAILURES[name][1] in run.reason


def test_a_flow_that_stopped_by_itself_is_no_failure(run_once, replay, flume):
    halted = [["echo", "Done integrating to time 3\nMomentum reached zero. Halting."]]
    assert run_once("dclaw", command=[*halted, replay("dclaw/steps_max")], **flume).status == "ok"


def test_columns_follow_the_header_and_the_finest_level_wins(tmp_path):
    rows = "01 0.0 1 2 3 4\n01 1.0 5 6 7 8\n02 0.5 9 0.1-100 11 12\n02 1.0 13 14 15 16\n"
    (tmp_path / "gauge00001.txt").write_text(HEADER + rows)
    assert read_gauge(tmp_path, "hv").values.tolist() == [2, 1e-101, 14]
    assert read_gauge(tmp_path, "aux1").values.tolist() == [4, 12, 16]
    assert read_gauge(tmp_path, "eta").along.tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("text", "value", "message"),
    [
        (HEADER, "h", "only its header"),
        (HEADER + "01 0.0 1 2 3 4\n", "hu", "has no 'hu'"),
        (HEADER + "01 0.0 1 2 3 4\n01 1.0 0.1\n", "h", "line 5"),
        (HEADER + "01 0.0 1 2 3 4\n01 1.0 NaN 2 3 4\n", "h", "NaN"),
        (HEADER + "# file format binary64, time series in .bin file\n", "h", "binary gauge"),
        ("0 1\n", "h", "lacks the header"),
    ],
)
def test_an_unusable_gauge_says_why(tmp_path, text, value, message):
    (tmp_path / "gauge00001.txt").write_text(text)
    with pytest.raises(RunFailed, match=message):
        read_gauge(tmp_path, value)


@pytest.mark.needs("dclaw")
@pytest.mark.parametrize("name", FAILURES)
def test_dclaw_itself_fails_as_recorded(run_once, program, flume, tmp_path, name):
    missing = shutil.ignore_patterns("auxinit*" if name == "missing_input" else "")
    flume["case"] = shutil.copytree(flume["case"], tmp_path / "case", ignore=missing)
    run = run_once("dclaw", command=[program("CALIBRUM_DCLAW")], set=FAILURES[name][0], **flume)
    assert FAILURES[name][1] in run.reason


@pytest.mark.needs("dclaw")
def test_dclaw_under_mpiexec_flows_faster_with_less_friction(cli, program, flume, tmp_path):
    (tmp_path / "study.toml").write_text(f"""
        parameters.phi = {{ prior = "uniform", low = 35, high = 43 }}
        design = {{ kind = "sobol", runs = 4 }}
        [model]
        kind = "dclaw"
        case = "{flume["case"]}"
        command = ["{program("CALIBRUM_DCLAW")}"]
        set = {{ tfinal = 5 }}
        outputs.h = {{ file = "gauge00032.txt", at = {{ start = 0, stop = 4.5, count = 451 }} }}
    """)
    assert cli("run", tmp_path / "study.toml", ranks=2).returncode == 0
    runs = calibrum.load(tmp_path / "study.out").runs
    arrivals = (runs["outputs"]["h"] > 0.02).argmax(axis=1)
    assert (np.diff(arrivals[np.argsort(runs["parameters"]["phi"])]) > 0).all()


@pytest.fixture(scope="module")
def channel(program, tmp_path_factory):
    """A GeoClaw case as `make .data` leaves it, with absolute paths to its topography."""
    program("xgeoclaw")
    if "CLAW" not in os.environ:
        pytest.skip("CLAW does not name Clawpack's source")
    folder, script = tmp_path_factory.mktemp("channel"), Path(__file__).parent / "geoclaw/setrun.py"
    env = os.environ | {"PYTHONPATH": os.environ["CLAW"]}
    subprocess.run([sys.executable, script], cwd=folder, env=env, check=True)
    return {"case": folder, "outputs": {"eta": {"file": "gauge00001.txt", "value": "eta"}}}


@pytest.mark.needs("geoclaw")
def test_geoclaw_under_mpiexec_recovers_a_roughness(run_once, cli, channel, tmp_path):
    truth = run_once("geoclaw", {"manning_coefficient": 0.04}, **channel)
    assert set(np.loadtxt(truth.folder / "gauge00001.txt")[:, 0]) == {1, 2}
    times, wave = np.arange(32.0, 56.0, 2), truth.outputs()["eta"]
    (tmp_path / "study.toml").write_text(f"""
        parameters.manning_coefficient = {{ prior = "uniform", low = 0.01, high = 0.08 }}
        calibration.budget = 30
        [model]
        kind = "geoclaw"
        case = "{channel["case"]}"
        outputs.eta = {{ file = "gauge00001.txt", value = "eta" }}
        [observations.eta]
        along = {times.tolist()}
        value = {np.interp(times, wave.along, wave.values).tolist()}
        noise.sigma = 0.005
    """)
    done = cli("run", tmp_path / "study.toml", "--json", ranks=2)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)["posterior"]["manning_coefficient"]
    assert found["q05"] < 0.04 < found["q95"] < found["q05"] + 0.015


@pytest.mark.needs("geoclaw")
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"steps_max": 5}, "used all of steps_max"),
        ({"num_cells_2": 2}, "need finer domain"),
        ({"gravity": -1}, "NaN"),
    ],
)
def test_geoclaw_fails_with_its_reason(run_once, channel, change, reason):
    assert reason in run_once("geoclaw", set=change, timeout=60, **channel).reason


@pytest.mark.needs("geoclaw")
def test_geoclaw_without_one_of_its_files_fails(run_once, channel, tmp_path):
    case = shutil.copytree(channel["case"], tmp_path / "case")
    (case / "refinement.data").unlink()
    assert "refinement.data" in run_once("geoclaw", **channel | {"case": case}).reason
