"""FreeFEM: its scripts, its arrays, and the program itself."""

import runpy

import numpy as np
import pytest

import calibrum
from calibrum import InputError, RunFailed

SCRIPT = """include "parts/more.idp"
func real getARGV(string flag, real given) { return given; }
// real hidden = 1;
/* real hidden = 2; */ string site = "a//b"; real a = 1., b=getARGV("-b", -2e0), twice = 2 * a;
real[int] q = [0, 0];
real total = 0;
for (int i = 0; i < 2; i++) total += q[i];
real[int] all = [a, b, twice, c, total];
{ ofstream file("all.txt"); file.precision(17); file << all; }
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/more.idp").write_text("real c = 3;\n")
    (tmp_path / "main.edp").write_text(SCRIPT)
    outputs = {"all": {"kind": "freefem-array", "file": "all.txt"}}
    return {"case": tmp_path, "script": "main.edp", "outputs": outputs}


@pytest.fixture
def blocks(examples, program):
    program("FreeFem++")
    case = examples / "conductivity/freefem"
    return {"case": case, "script": "blocks.edp", "outputs": {"u": "u.txt"}}


@pytest.mark.parametrize("name", ["hidden", "twice", "i"])
def test_only_variables_that_start_as_a_plain_number_can_be_set(run_once, script, name):
    with pytest.raises(InputError, match=f"no number '{name}'"):
        run_once("freefem", {name: 1.0}, command=["true"], **script)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("a = 2;", "a"),
        ("if (a > 0) c = a;", "c"),
        ("q[1] = 2;", "q_2"),
        ('{ ifstream file("b.txt"); file >> b; }', "b"),
    ],
)
def test_a_variable_that_the_script_overwrites_is_refused(run_once, script, line, name):
    (script["case"] / "main.edp").write_text(SCRIPT + line)
    with pytest.raises(InputError, match=rf"{name} would have no effect: main\.edp assigns it"):
        run_once("freefem", {name: 1.0}, command=["true"], **script)


def test_a_variable_that_the_script_only_converts_can_be_set(run_once, script):
    (script["case"] / "main.edp").write_text(SCRIPT + "a = a * pi / 180; b *= 2; if (c == 1) {}")
    run = run_once("freefem", {"a": 7.5, "b": 1.0, "c": 1.0}, command=["true"], **script)
    assert "real a = 7.5," in (run.folder / "main.edp").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [("3\n1\t2\n", "announces 3 values, but holds 2"), ("2\n1 -nan", "'-nan' is not a number")],
)
def test_an_unusable_array_says_why(tmp_path, text, message):
    (tmp_path / "u.txt").write_text(text)
    with pytest.raises(RunFailed, match=message):
        calibrum.create("reader", "freefem-array", file="u.txt").read(tmp_path)


@pytest.mark.needs("freefem")
def test_every_form_of_declaration_receives_its_value(run_once, program, script):
    program("FreeFem++")
    values = {"a": 1 / 3, "b": 1e-20, "c": -4.0, "q": np.array([0.25, 0.5])}
    found = run_once("freefem", values, **script).outputs()["all"].values
    assert found.tolist() == [1 / 3, 1e-20, 2 / 3, -4, 0.75]


@pytest.mark.needs("freefem")
@pytest.mark.parametrize(
    ("line", "reason"), [("q[5] = 1;", "Exec error"), ("real z = unknown;", "Error line number")]
)
def test_an_error_in_the_script_is_the_reason(run_once, program, script, line, reason):
    program("FreeFem++")
    (script["case"] / "main.edp").write_text(SCRIPT + line)
    assert reason in run_once("freefem", **script).reason


@pytest.mark.needs("freefem")
def test_a_singular_problem_fails_although_freefem_exits_with_0(run_once, blocks):
    assert "singular" in run_once("freefem", {"k5": 0.0}, **blocks).reason


@pytest.mark.needs("freefem")
def test_a_campaign_under_mpiexec_agrees_with_scikit_fem(example, examples, blocks):
    text = (examples / "conductivity/study_freefem.toml").read_text()
    few_runs = {text[text.index("[observations") :]: '[design]\nkind = "sobol"\nruns = 4'}
    runs = example("conductivity/study_freefem.toml", few_runs, ranks=2).runs
    solve = runpy.run_path(examples / "conductivity/solver.py")["solve"]
    for row, found in enumerate(runs["outputs"]["u"]):
        wanted = solve([runs["parameters"][f"k{n}"][row] for n in range(1, 10)])
        assert np.linalg.norm(found - wanted) < 0.01 * np.linalg.norm(wanted)
