"""The pumping test through the command line, and the mistakes that people make in its study."""

import json
import shutil
import subprocess

import pytest

from problems import EXAMPLES, PUMPING, is_right


@pytest.fixture
def study(tmp_path):
    ignored = shutil.ignore_patterns("*.out")
    return (
        shutil.copytree(EXAMPLES / "pumping_test", tmp_path / "it", ignore=ignored) / "study.toml"
    )


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_it_is_right_and_gives_the_same_numbers_under_mpiexec(cli, study, tmp_path):
    local = cli("run", study)
    assert local.returncode == 0, local.stderr
    summary = json.loads((study.with_suffix(".out") / "summary.json").read_text())
    assert "verified" in local.stdout and "Ss" in local.stdout
    assert is_right(summary["posterior"], PUMPING.reference)
    assert summary["runs"]["new"] == summary["runs"]["total"] <= 60
    for new in (summary["runs"]["total"], 0):
        parallel = json.loads(
            cli("run", study, "--json", "--out", tmp_path / "mpi", ranks=3).stdout
        )
        assert (parallel["posterior"], parallel["runs"]["new"]) == (summary["posterior"], new)


def test_a_spent_budget_is_saved_and_exits_with_3(cli, study):
    edit(study, "budget = 60", "budget = 10")
    done = cli("run", study, "--json")
    assert done.returncode == 3 and "Raise `budget`" in done.stderr
    assert json.loads(done.stdout)["verdict"] == "unverified"
    assert (study.with_suffix(".out") / "results.h5").exists()


def test_a_forgotten_budget_is_pointed_out(study):
    edit(study, "budget = 60", "")
    with subprocess.Popen(["calibrum", "run", study], stderr=subprocess.PIPE, text=True) as process:
        first = process.stderr.readline()
        process.terminate()
        process.communicate()
    assert "set `budget`" in first


def test_check_shows_the_priors_and_what_was_read(cli, study):
    done = cli("check", study)
    assert done.returncode == 0
    assert "31.6" in done.stdout and "h90" in done.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.toml", "budget", "budjet", "did you mean 'budget'"),
        ("study.toml", '"loguniform"', '"logunifrom"', "did you mean 'loguniform'"),
        ("study.toml", "low = 1, high = 1000", "low = 1000, high = 1", "parameters.K"),
        ("study.toml", "piezometer_h30", "piezometer_h31", "piezometer_h31.txt"),
        ("study.toml", "[observations.h90]", "[observations.h60]", "h60"),
        ("study.toml", 'sigma = "sigma"', 'sigma = "sigm"', "did you mean 'sigma'"),
        ("study.toml", "timeout = 60", "timeout = ", "line 14"),
        ("study.toml", '"python3"', '"pithon3"', "pithon3"),
        ("study.toml", "budget = 60", "budget = 60\nbatch = 64", "exceeds the budget"),
        ("input.tpl", "{{ Ss }}", "{{ S }}", "'S'"),
    ],
)
def test_a_mistake_gets_one_message_and_no_run(cli, study, file, old, new, message):
    edit(study.with_name(file), old, new)
    done = cli("run", study)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not study.with_suffix(".out").exists()


def test_a_mistake_is_reported_once_under_mpiexec(cli, study):
    edit(study, "budget", "budjet")
    done = cli("run", study, ranks=3)
    assert done.returncode == 2 and done.stderr.count("budjet") == 1
