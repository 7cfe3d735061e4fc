"""Runs made elsewhere, and what `calibrum status` says."""

import csv

import numpy as np
import pytest

import calibrum
from bench import ANSWER
from calibrum import InputError
from calibrum.interchange.csv_runs import export_points, import_runs


def points(path):
    with path.open() as file:
        return [float(row["x"]) for row in csv.DictReader(file)]


def manual(bench, **options):
    return calibrum.Study.from_file(bench.write_study(model={"kind": "manual", **options}))


def test_a_design_goes_out_and_comes_back_rounded_shuffled_and_in_parts(bench, cli):
    study, table = manual(bench), bench.folder / "points.csv"
    with pytest.raises(calibrum.CalibrumError, match="calibrum export"):
        study.run()
    assert "8 points" in cli("export", bench.study, table).stdout
    xs = points(table)
    rows = [f"{2 * x!r};{x:.6g}".replace(".", ",") for x in reversed(xs)]
    part = bench.write("runs.csv", "\r\n".join(["y;x", *rows[:5]]))
    assert "5 at exported points" in cli("import", bench.study, part).stdout
    assert export_points(study, table) == 3
    assert import_runs(study, bench.write("runs.csv", "\n".join(["y;x", *rows]))) == (3, 0, 3, 5)
    assert export_points(study, table) == 0
    summary = study.run().summary()
    assert summary["analyses"]["moments"]["y"]["mean"] == pytest.approx(2 * np.mean(xs))


def test_an_adaptive_calibration_goes_round_by_round(bench):
    study = calibrum.Study(
        parameters={"x": {"prior": "normal", "mean": 0, "sd": 1}},
        model="manual",
        observations={"y": {"value": [1.0], "noise": {"sigma": 0.5}}},
        calibration={"budget": 40},
    )
    table = bench.folder / "points.csv"
    while export_points(study, table, bench.out):
        rows = "".join(f"{x!r},{x!r}\n" for x in points(table))
        import_runs(study, bench.write("runs.csv", f"x,y\n{rows}"), bench.out)
    summary = study.run(bench.out).summary()
    assert summary["verdict"] == "verified"
    assert summary["posterior"]["x"]["mean"] == pytest.approx(0.8, abs=0.06)


def test_vectors_coordinates_and_failures(bench):
    text = "x,h@2,h@0.5,v[1],v[0]\n0.1,20,5,1,0\n0.2,,5,1,0\n"
    assert import_runs(manual(bench), bench.write("runs.csv", text)) == (2, 1, 0, 0)
    good, bad = bench.recorded().values()
    h, v = good.outputs().values()
    assert (h.values.tolist(), h.along.tolist()) == ([5, 20], [0.5, 2])
    assert (v.values.tolist(), v.along, bad.status) == ([0, 1], None, "failed")


def test_run_folders_are_read_by_the_model(bench):
    study = calibrum.Study.from_file(bench.write_study())
    bench.write("made/1/out.txt", "7\n")
    import_runs(study, bench.write("runs.csv", "x,folder\n0.5,made/1\n"))
    assert bench.run([0.5])[0].outputs()["y"].values == 7
    assert bench.calls == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("z,y\n1,2\n", "'x'"),
        ("x,yy\n1,2\n", "no column for the output 'y'"),
        ("x,y\n1,2\n,3\n", "line 3"),
        ("x,y\n1,2\n1,3\n", "line 3: another run at this point"),
        ("x,y[0],y@1\n1,2,3\n", "mix"),
    ],
)
def test_a_bad_table_adds_nothing(bench, text, message):
    with pytest.raises(InputError, match=message):
        import_runs(manual(bench, outputs=["y"]), bench.write("runs.csv", text))
    assert not bench.recorded()


def test_a_column_of_remarks_needs_the_outputs_to_be_named(bench):
    table = bench.write("runs.csv", "x,y,note\n1,2,fine\n3,4,slow\n")
    with pytest.raises(InputError, match=r"'note'.*`outputs`"):
        import_runs(manual(bench), table)
    assert import_runs(manual(bench, outputs=["y"]), table).new == 2


def test_an_export_never_replaces_a_table_of_results(bench):
    with pytest.raises(InputError, match="more than points"):
        export_points(manual(bench), bench.write("runs.csv", "x,y\n1,2\n"))


def test_failed_runs_withhold_the_verdict_and_status_says_where_they_are(bench, cli):
    bench.solver(f'case $x in 0.[5-9]*) echo "diverged at $x"; exit 1;; esac; {ANSWER}')
    done = cli("run", bench.write_study(runs=20))
    failed = [r.values["x"] for r in bench.recorded().values() if r.status == "failed"]
    assert done.returncode == 3
    shown = cli("status", bench.study).stdout
    assert "State: finished" in shown
    assert f"{len(failed)} failed: solver exited with status 1: diverged" in shown
    assert f"at x {min(failed):.4g} to {max(failed):.4g}" in shown
    assert cli("status", bench.folder).returncode == 2
