"""SPECFEM2D: its inputs, recorded runs, and the programs themselves where they are installed."""

import os
import shutil

import numpy as np
import pytest

import calibrum
from calibrum import InputError, RunFailed

FAILURES = {
    "bad_material": ({"vs_2": 800.0}, "incorrect value of Poisson's ratio"),
    "unstable": ({"DT": 0.008}, "stable"),
}


@pytest.fixture
def basin(examples, tmp_path):
    case = shutil.copytree(examples / "basin/specfem2d", tmp_path / "case")
    return {
        "case": case,
        "templates": {"DATA/interfaces.dat": case / "interfaces.tpl"},
        "outputs": {
            "traces": "OUTPUT_FILES/*.BXX.semv",
            "peak": {"kind": "specfem2d-peak", "file": "OUTPUT_FILES/*.semv"},
        },
    }


@pytest.fixture
def installed(program, monkeypatch):
    monkeypatch.setenv("PATH", str(program("CALIBRUM_SPECFEM2D").parent), prepend=os.pathsep)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_keys_materials_and_repeated_keys_are_set(run_once, replay, basin):
    source = basin["case"] / "DATA/SOURCE"
    source.write_text(source.read_text() * 2)
    values = {"shift": 0.0, "vs_2": 400.5, "Qmu_3": 60.0, "DT": 1e-4, "f0_2": 3.0}
    folder = run_once("specfem2d", values, command=replay("specfem2d/good"), **basin).folder

    def new_lines(file):
        old = (basin["case"] / file).read_text().splitlines()
        return [line for line in (folder / file).read_text().splitlines() if line not in old]

    assert new_lines("DATA/Par_file") == [
        "DT = 0.0001",
        "2 1 2000.d0 700.d0 400.5 0 0 9999 31.1d0 0 0 0 0 0 0",
        "3 1 2000.d0 1243.d0 690.d0 0 0 9999 60.0 0 0 0 0 0 0",
    ]
    assert new_lines("DATA/SOURCE") == ["f0 = 3.0"]
    assert (folder / "DATA/SOURCE").read_text().index("f0 = 3") > len(source.read_text()) / 2


def test_an_old_mesh_stays_behind_and_named_files_come_along(run_once, basin):
    for name in ["OUTPUT_FILES/Database00000.bin", "MESH/nodes", "DATA/interfaces.dat"]:
        (basin["case"] / name).parent.mkdir(exist_ok=True)
        (basin["case"] / name).write_text("old")
    edit(basin["case"] / "DATA/Par_file", "coords_file = none", "coords_file = ./MESH/nodes # x z")
    folder = run_once("specfem2d", command=["true"], **basin | {"templates": {}}).folder
    assert list((folder / "OUTPUT_FILES").iterdir()) == []
    assert (folder / "MESH/nodes").is_file()
    assert (folder / "DATA/interfaces.dat").is_file()


def test_materials_that_a_model_file_overrules_are_refused(run_once, basin):
    edit(basin["case"] / "DATA/Par_file", "\nMODEL = default", "\nMODEL = binary")
    with pytest.raises(InputError, match="vs_1 would have no effect: MODEL = binary"):
        run_once("specfem2d", {"shift": 0.0, "vs_1": 1.0}, command=["true"], **basin)


def test_a_quality_factor_is_refused_without_attenuation(run_once, basin):
    edit(basin["case"] / "DATA/Par_file", "VISCOELASTIC = .true.", "VISCOELASTIC = .false.")
    with pytest.raises(InputError, match="Qmu_1 would have no effect"):
        run_once("specfem2d", {"shift": 0.0, "Qmu_1": 9.0}, command=["true"], **basin)


def test_ranks_must_match_nproc(run_once, basin):
    (basin["case"] / "bin").mkdir()
    for name in ["xmeshfem2D", "xspecfem2D"]:
        (basin["case"] / "bin" / name).symlink_to(shutil.which("true"))
    with pytest.raises(InputError, match=r"NPROC is 1 in DATA/Par_file, but model\.ranks is 4"):
        run_once("specfem2d", {"shift": 0.0}, ranks=4, **basin)


def test_seismograms_and_peaks_of_a_recorded_run(run_once, replay, recorded, basin):
    run = run_once("specfem2d", {"shift": 0.0}, command=replay("specfem2d/good"), **basin)
    files = sorted(recorded.glob("specfem2d/good/OUTPUT_FILES/*"))
    tables = np.array([np.loadtxt(file) for file in files])
    horizontal, vertical = tables[::2, :, 1], tables[1::2, :, 1]
    traces, peak = run.outputs()["traces"], run.outputs()["peak"]
    assert traces.along[0] == -1.2
    assert np.array_equal(traces.values, horizontal)
    assert peak.along.tolist() == [-950, 0, 950]
    assert peak.values == pytest.approx(np.hypot(horizontal, vertical).max(axis=1))


def test_peaks_in_a_borehole_have_two_coordinates(recorded, tmp_path):
    folder = shutil.copytree(recorded / "specfem2d/good", tmp_path / "run")
    (folder / "DATA/STATIONS").write_text("".join(f"S000{n} AA 5 {n}.d1 0 0\n" for n in (1, 2, 3)))
    reader = calibrum.create("reader", "specfem2d-peak", file="OUTPUT_FILES/*.sem?")
    assert reader.read(folder).along.tolist() == [[5, 10], [5, 20], [5, 30]]
    (folder / "OUTPUT_FILES/AA.S0001.BXX.semd").touch()
    with pytest.raises(RunFailed, match="mixes quantities"):
        reader.read(folder)


@pytest.mark.parametrize("name", FAILURES)
def test_a_recorded_failure_stops_before_the_next_program(run_once, replay, basin, name):
    command = [replay(f"specfem2d/{name}"), ["touch", "went_on"]]
    run = run_once("specfem2d", {"shift": 0.0}, command=command, **basin)
    assert FAILURES[name][1] in run.reason
    assert not (run.folder / "went_on").exists()


def test_a_solver_that_stops_halfway_fails(run_once, recorded, basin):
    command = ["head", "-n", "-30", recorded / "specfem2d/good/solver.log"]
    assert "stopped early" in run_once("specfem2d", {"shift": 0.0}, command=command, **basin).reason


@pytest.mark.needs("specfem2d")
@pytest.mark.parametrize("name", FAILURES)
def test_specfem2d_itself_fails_as_recorded(run_once, installed, basin, name):
    values, reason = FAILURES[name]
    assert reason in run_once("specfem2d", {"shift": 0.0, **values}, **basin).reason


@pytest.mark.needs("specfem2d")
def test_a_new_material_counts_although_the_case_holds_an_old_mesh(run_once, installed, basin):
    old = run_once("specfem2d", {"shift": 0.0}, set={"NSTEP": 3000}, **basin)
    shutil.copytree(old.folder / "OUTPUT_FILES", basin["case"] / "OUTPUT_FILES")
    new = run_once("specfem2d", {"shift": 0.0, "vs_1": 150.0}, set={"NSTEP": 3000}, **basin)
    assert np.abs(new.outputs()["peak"].values / old.outputs()["peak"].values - 1).max() > 0.1


@pytest.mark.needs("specfem2d")
def test_specfem2d_under_mpiexec_maps_a_symmetric_basin(example, installed, examples):
    text = (examples / "basin/study_specfem2d.toml").read_text()
    few_runs = {text[text.index("runs = ") :]: "runs = 4"}
    peaks = example("basin/study_specfem2d.toml", few_runs, ranks=2).runs["outputs"]["peak"]
    assert peaks == pytest.approx(peaks[:, ::-1], rel=1e-3)
    assert (peaks[:, 19] > 2 * peaks[:, 0]).all()
