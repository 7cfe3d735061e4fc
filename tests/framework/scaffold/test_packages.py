"""New packages and the example package, installed and used as their authors would."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from calibrum import InputError, load
from calibrum.hookspecs import ROLES
from calibrum.scaffold.package import write_package

EXAMPLE = Path(__file__).parents[3] / "examples/extension_package"
RUN_EACH = """
import sys
from calibrum.cli import app
for study in sys.argv[1:]:
    assert not app(["run", study], standalone_mode=False), study
"""


@pytest.fixture(scope="module")
def packages(environment, build_wheel, tmp_path_factory):
    """A new package of each kind, and the example, all installed together."""
    home = tmp_path_factory.mktemp("packages")
    for role in ROLES:
        write_package(home / f"Acme {role}", role)
    shutil.copytree(EXAMPLE, home / "example", ignore=shutil.ignore_patterns("*.out"))
    environment.install(*map(build_wheel, home.iterdir()))
    return home


def test_every_package_passes_its_own_tests(environment, packages):
    report = environment.run("python", "-m", "pytest", "-rA", "--rootdir=.", cwd=packages)
    assert "skipped" not in report
    for role in ROLES:
        assert f"PASSED Acme {role}/tests/test_acme_{role}.py" in report
    assert report.count("test_works_under_mpi") == len(ROLES) + 5


def test_every_new_study_runs_and_records_its_plugin(environment, packages):
    """One process runs all the commands, which saves starting twelve."""
    studies = {role: packages / f"Acme {role}/study.toml" for role in ROLES}
    environment.run("python", "-c", RUN_EACH, *studies.values())
    for role, study in studies.items():
        summary = load(study.with_suffix(".out")).summary()
        assert summary["plugins"][f"{role} acme-{role}"] == f"acme-{role} 0.1.0"
        assert summary["verdict"] in ("exact", "verified")
        assert summary["runs"]["failed"] == 0
        if "posterior" in summary:
            assert summary["posterior"]["rate"]["mean"] == pytest.approx(0.26, abs=0.02)


def test_the_example_gives_one_answer_alone_and_under_mpiexec(environment, packages):
    study = packages / "example/study.toml"
    command = "calibrum", "run", study, "--json"
    summary = json.loads(environment.run(*command, ranks=2))
    assert summary["verdict"] == "verified"
    assert sum(made == "tracer-test 1.0.0" for made in summary["plugins"].values()) == 5
    for name, true in {"velocity": 0.52, "dispersivity": 0.04}.items():
        found = summary["posterior"][name]
        assert abs(found["mean"] - true) < 3 * found["sd"] < 0.3 * true
    replayed = json.loads(environment.run(*command))
    assert replayed["runs"]["new"] == 0
    assert replayed["posterior"] == summary["posterior"]


def test_the_command_writes_a_package_that_never_asks_an_index_for_calibrum(cli, tmp_path):
    done = cli("new-plugin", ".", "--kind", "Samplers", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "pip install" in done.stdout
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    assert "calibrum" not in str([project["dependencies"], project["optional-dependencies"]])


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("My Prior (v2)!", "my-prior-v2"),
        ("données_d'été", "donnees-d-ete"),
        ("先验", "my-prior"),
        ("3d", "prior-3d"),
        ("class", "class-prior"),
        ("random", "random-prior"),
        ("numpy", "numpy-prior"),
        ("scikit.learn", "scikit-learn-prior"),
        ("Calibrum", "calibrum-prior"),
        ("uniform", "uniform-prior"),
        ("solver", "solver-prior"),
        ('a"\n{{ b }}', "a-b"),
    ],
)
def test_any_folder_gives_a_name_that_can_be_imported_and_replaces_nothing(tmp_path, folder, name):
    write_package(tmp_path / "deep" / folder, "prior")
    root = tmp_path / "deep" / folder
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert project["name"] == name
    (module,) = project["entry-points"]["calibrum"].values()
    assert (root / "src" / module / "__init__.py").is_file()
    for file in root.rglob("*.py"):
        compile(file.read_text(), file, "exec")


@pytest.mark.parametrize("obstacle", ["new", "new/study.toml", "new/src", "new/README.md"])
def test_nothing_is_written_if_a_file_is_in_the_way(tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("mine")
    before = list(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=f"{obstacle} exists"):
        write_package(tmp_path / "new", "noise")
    assert list(tmp_path.rglob("*")) == before
    assert (tmp_path / obstacle).read_text() == "mine"


def test_an_unknown_kind_suggests_one(tmp_path):
    with pytest.raises(InputError, match="did you mean 'surrogate'"):
        write_package(tmp_path / "new", "surogate")
    assert not (tmp_path / "new").exists()
