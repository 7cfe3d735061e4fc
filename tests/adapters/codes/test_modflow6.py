"""MODFLOW 6: its inputs, its head files, and the program itself."""

import shutil

import numpy as np
import pytest
from scipy.special import exp1

import calibrum
from calibrum import InputError, RunFailed

OUTPUTS = {"h30": {"file": "heads.csv", "value": "h30"}}
LAYERED = """BEGIN griddata
  K LAYERED  # three ways to give an array
    constant 1.0D0
    INTERNAL FACTOR 2.0 IPRN 1
      1 2 3
    open/close 'arrays/k 3.txt' (BINARY)
  ! k33
  !   CONSTANT 7
END griddata
"""


@pytest.fixture
def case(examples, tmp_path):
    return shutil.copytree(examples / "pumping_test/modflow6", tmp_path / "case")


@pytest.fixture
def solve(run_once, program, case):
    program("mf6")
    return lambda values=(), outputs=OUTPUTS: run_once(
        "modflow6", values, case=case, outputs=outputs
    )


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def write_heads(path, heads):
    """Heads (time, layer, row, column), saved at times 1, 2, ..."""
    with path.open("wb") as file:
        for time, layer in np.ndindex(heads.shape[:2]):
            file.write(np.array([time + 1, 1], "<i4").tobytes())
            file.write(np.array([time + 1, time + 1], "<f8").tobytes() + b"HEAD".ljust(16))
            file.write(np.array([*heads.shape[:1:-1], layer + 1], "<i4").tobytes())
            file.write(heads[time, layer].astype("<f8").tobytes())


def test_constants_and_factors_are_set_by_layer(run_once, case):
    (case / "aquifer.npf").write_text(LAYERED)
    options = {"case": case, "command": ["true"], "outputs": OUTPUTS}
    values = {"k_1": 5.0, "k_factor_2": 6.0, "k_factor_3": 7.0}
    with pytest.raises(InputError, match=r"names arrays/k 3\.txt, which does not exist"):
        run_once("modflow6", values, **options)
    (case / "arrays").mkdir()
    (case / "arrays/k 3.txt").touch()
    (case / "heads.csv").write_text("time,H30\n1,2\n")
    folder = run_once("modflow6", values, **options).folder
    wanted = LAYERED.replace("1.0D0", "5.0").replace("2.0", "6.0")
    assert (folder / "aquifer.npf").read_text() == wanted.replace("txt'", "txt' FACTOR 7.0")
    assert (folder / "arrays/k 3.txt").exists()
    assert not (folder / "heads.csv").exists()
    with pytest.raises(InputError, match="no number 'k33'"):
        run_once("modflow6", {"k33": 1.0}, **options)


def test_an_output_that_runs_would_share_is_refused(run_once, case):
    edit(case / "aquifer.obs", "heads.csv", "../heads.csv")
    with pytest.raises(InputError, match="runs would share it"):
        run_once("modflow6", case=case, command=["true"], outputs=OUTPUTS)


def test_head_files(tmp_path):
    def read(**options):
        return calibrum.create("reader", "modflow6-heads", file="a.hds", **options).read(tmp_path)

    heads = np.arange(48.0).reshape(2, 2, 3, 4)
    heads[:, 0, 0, 0] = 1e30
    write_heads(tmp_path / "a.hds", heads)
    assert read().values.tolist() == list(range(25, 48))
    assert read(cell=[2, 3, 1]).values.tolist() == [20, 44]
    assert read(cell=[2, 3, 1]).along.tolist() == [1, 2]
    with pytest.raises(RunFailed, match="2 layers, 3 rows and 4 columns"):
        read(cell=[1, 4, 1])
    heads[1, 1, 1, 1] = -1e30
    write_heads(tmp_path / "a.hds", heads)
    with pytest.raises(RunFailed, match="1 of 23 values are of dry"):
        read()
    whole = (tmp_path / "a.hds").read_bytes()
    for length in (10, len(whole) - 8, len(whole) * 3 // 4):
        (tmp_path / "a.hds").write_bytes(whole[:length])
        with pytest.raises(RunFailed, match="cut short"):
            read()


@pytest.mark.needs("modflow6")
def test_both_kinds_of_output_follow_theis(solve, case):
    edit(case / "aquifer.nam", "  IC6", "  OC6 aquifer.oc\n  IC6")
    (case / "aquifer.oc").write_text(
        "BEGIN OPTIONS\n HEAD FILEOUT saved/a.hds\nEND OPTIONS\n"
        "BEGIN PERIOD 1\n SAVE HEAD ALL\nEND PERIOD\n"
    )
    (case / "k.txt").write_text("2 " * 65)
    edit(case / "aquifer.npf", "CONSTANT 0.0459", "OPEN/CLOSE k.txt")
    binary = {"cell": {"file": "saved/a.hds", "cell": [29]}}
    outputs = solve({"k_factor": 0.01, "ss": 1e-4}, OUTPUTS | binary).outputs()
    times = outputs["h30"].along
    theis = -788 / 1440 / (4 * np.pi * 0.02 * 7) * exp1(30**2 * 1e-4 / (4 * 0.02 * times))
    assert outputs["h30"].values == pytest.approx(theis, abs=0.004)
    assert outputs["cell"].values == pytest.approx(outputs["h30"].values)


@pytest.mark.needs("modflow6")
@pytest.mark.parametrize("option", ["", "CONTINUE"])
def test_a_run_that_did_not_converge_fails_whatever_its_exit_status(solve, case, option):
    edit(case / "test.ims", "OUTER_MAXIMUM 20", "OUTER_MAXIMUM 1")
    edit(case / "mfsim.nam", "BEGIN TIMING", f"BEGIN OPTIONS\n{option}\nEND OPTIONS\nBEGIN TIMING")
    run = solve()
    assert (run.folder / "heads.csv").exists()
    assert "convergence failure" in run.reason


@pytest.mark.needs("modflow6")
def test_an_error_report_is_the_reason(solve):
    assert "hydraulic property k is <= 0" in solve({"k": -1.0}).reason.lower()


@pytest.mark.needs("modflow6")
def test_an_observation_in_a_dry_cell_fails(solve, case):
    edit(case / "aquifer.npf", "CONSTANT 0\n", "CONSTANT 1\n")
    edit(case / "aquifer.ic", "CONSTANT 0", "INTERNAL\n" + "0 " * 28 + "-30 " + "0 " * 36)
    edit(case / "aquifer.wel", "1 -0.5", "40 -0.5")
    assert "dry or inactive" in solve().reason


@pytest.mark.needs("modflow6")
def test_oude_korendijk_under_mpiexec_gives_the_published_conductivity(example, program):
    program("mf6")
    result = example("pumping_test/study_modflow6.toml", ranks=2)
    assert result.verdict == "verified"
    assert result.posterior["K"].mean() == pytest.approx(66.09, rel=0.03)
