"""What every adapter does with a case folder, shown on Clawpack's files."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import calibrum
from calibrum import InputError
from calibrum_adapters.codes.case_folder import CaseFolder
from calibrum_adapters.codes.clawpack import SETTING

# Reports the input that it was given as its output, so that no solver is needed.
ECHO = {
    "command": ["sh", "-c", "echo Done integrating to time 1; cat *.data > seen.txt"],
    "outputs": {"phi": {"file": "seen.txt", "pattern": r"(\S+) +=: phi"}},
}


@pytest.fixture
def case(examples, tmp_path):
    return shutil.copytree(examples / "debris_flow/dclaw", tmp_path / "my case")


def changed_lines(case, folder):
    return [
        " ".join(new.split("#")[0].split())
        for file in sorted(case.glob("*.data"))
        for old, new in zip(
            file.read_text().splitlines(),
            (folder / file.name).read_text().splitlines(),
            strict=True,
        )
        if old != new
    ]


def test_only_the_named_numbers_change_and_keep_every_digit(run_once, case):
    before = {file: file.read_bytes() for file in case.iterdir()}
    values = {"phi": 100 / 3, "upper": np.array([80.0, 3.0]), "length": 4.0}
    wanted = {"claw.data:tfinal": "length / 2", "num_cells_1": 99}
    run = run_once("dclaw", values, case=case, set=wanted, **ECHO)
    assert run.outputs()["phi"].values == 100 / 3
    assert changed_lines(case, run.folder) == [
        "80.0 3.0 =: upper",
        "99 1 =: num_cells",
        "2.0 =: tfinal",
        f"{100 / 3} =: phi",
    ]
    assert {file: file.read_bytes() for file in case.iterdir()} == before


@pytest.mark.parametrize(
    ("values", "wanted", "message"),
    [
        ({"mcrit": 1.0}, {}, "no number 'mcrit'; did you mean 'm_crit'"),
        ({"upper": np.zeros(3)}, {}, "no number 'upper_3'"),
        ({"phi": 1.0}, {"k_ref": 1}, "did you mean 'kref'"),
        ({"phi": 1.0}, {"mu": "2 * phy"}, "'phy' is not a parameter; did you mean 'phi'"),
        ({"phi": 1.0}, {"phi": 30}, "overrides the parameter 'phi'"),
        ({"use_fwaves": 1.0}, {}, "no number 'use_fwaves'"),
    ],
)
def test_a_name_that_would_not_reach_the_solver_is_refused(run_once, case, values, wanted, message):
    with pytest.raises(InputError, match=message):
        run_once("dclaw", values, case=case, set=wanted, **ECHO)


def test_set_may_convert_a_parameter_of_the_same_name(run_once, case):
    run = run_once("dclaw", {"phi": np.pi / 4}, case=case, set={"phi": "degrees(phi)"}, **ECHO)
    assert run.outputs()["phi"].values == 45


def test_a_name_in_two_files_needs_its_file(run_once, case):
    (case / "setprob.data").write_text("1.0 =: mu\n")
    with pytest.raises(InputError, match=r"dclaw\.data:mu, setprob\.data:mu"):
        run_once("dclaw", {"mu": 2.0}, case=case, **ECHO)
    run = run_once("dclaw", {"mu": 2.0}, case=case, set={"setprob.data:mu": "mu"}, **ECHO)
    assert changed_lines(case, run.folder) == ["2.0 =: mu"]


def test_each_experiment_sets_its_own_numbers(run_once, case):
    cases = {"rough": {"phi": 42.0}, "smooth": {"phi": 28.0}}
    outputs = run_once("dclaw", {"mu": 0.1}, case=case, cases=cases, **ECHO).outputs()
    assert {name: one.values for name, one in outputs.items()} == {
        "rough.phi": 42,
        "smooth.phi": 28,
    }


def test_windows_files_with_a_byte_order_mark_and_latin_1_comments(run_once, case):
    text = (case / "dclaw.data").read_bytes().replace(b"\n", b"\r\n")
    (case / "dclaw.data").write_bytes(b"\xef\xbb\xbf" + text.replace(b"degrees", b"\xb0"))
    run = run_once("dclaw", {"phi": 31.5}, case=case, **ECHO)
    assert run.outputs()["phi"].values == 31.5
    assert b"(\xb0)" in (run.folder / "dclaw.data").read_bytes()


def test_runs_hold_until_a_file_that_the_solver_reads_changes(case, tmp_path):
    bed = (case / "bed.xyz").rename(tmp_path / "far away.xyz")
    topo = case / "topo.data"
    topo.write_text(topo.read_text().replace("bed.xyz", str(bed)))

    def new_runs():
        study = calibrum.Study(
            parameters={"phi": {"prior": "uniform", "low": 30, "high": 40}},
            model={"kind": "dclaw", "case": case, **ECHO},
            design={"kind": "sobol", "runs": 2},
        )
        return study.run(tmp_path / "out").summary()["runs"]["new"]

    assert new_runs() == 2
    (case / "gauge00032.txt").write_text("left by a run made by hand")
    assert new_runs() == 0
    bed.write_text(bed.read_text() + "\n")
    assert new_runs() == 2
    bed.unlink()
    with pytest.raises(InputError, match=r"topo\.data names .*far away\.xyz, which does not exist"):
        new_runs()


def test_a_file_outside_the_case_is_found_from_the_runs_folder(run_once, case, tmp_path):
    (case / "bed.xyz").rename(tmp_path / "bed.xyz")
    (case / "topo.data").write_text("'../bed.xyz'\n")
    folder = run_once("dclaw", {"phi": 1.0}, case=case, **ECHO).folder
    named = (folder / "topo.data").read_text().strip("'\n")
    assert (folder / named).samefile(tmp_path / "bed.xyz")


def test_a_program_built_in_the_case_is_used(run_once, case):
    (case / "xdclaw").write_text(f"#!/bin/sh\n{ECHO['command'][2]}\n")
    (case / "xdclaw").chmod(0o755)
    assert run_once("dclaw", {"phi": 1.0}, case=case, outputs=ECHO["outputs"]).status == "ok"


def test_a_folder_without_data_files_says_how_to_make_them(run_once, tmp_path):
    with pytest.raises(InputError, match=r"make \.data"):
        run_once("geoclaw", case=tmp_path, **ECHO)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4))
def test_edits_of_any_length_land_in_their_slots(numbers):
    case = CaseFolder(None, texts={"f": "1 2.d0 -3e1 =: v # 7\n\n.5 =: w\n"})
    case.add_settings("f", SETTING)
    slots = map(case.slot, ["v_1", "v_2", "v_3", "w"])
    edited = case.edited(dict(zip(slots, map(repr, numbers), strict=True)))
    assert edited == {"f": "{!r} {!r} {!r} =: v # 7\n\n{!r} =: w\n".format(*numbers)}
