"""Calibrum installed outside its checkout, from a wheel and from a git URL."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ["framework/calibrum", "plugins/calibrum_plugins", "adapters/calibrum_adapters"]
LEFTOVERS = shutil.ignore_patterns("__pycache__", "*.out")


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    names = {path.relative_to(folder) for path in files}
    return {
        name for name in names if not any(p.startswith((".", "__pycache__")) for p in name.parts)
    }


@pytest.fixture
def from_git(new_environment, tmp_path_factory):
    """An environment with the sources as they are now, by way of a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=LEFTOVERS)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    environment = new_environment()
    environment.install(f"git+file://{folder}")
    return environment


@pytest.mark.parametrize("source", ["environment", "from_git"], ids=["wheel", "git"])
def test_it_runs_the_pumping_test(source, request, tmp_path):
    environment = request.getfixturevalue(source)
    for package in PACKAGES:
        installed = files_in(environment.packages / Path(package).name)
        assert installed == files_in(ROOT / package)
        assert Path("py.typed") in installed
    where = environment.run("python", "-c", "import calibrum; print(calibrum.__file__)")
    assert where.startswith(str(environment.packages))

    shutil.copytree(ROOT / "examples/pumping_test", tmp_path / "example", ignore=LEFTOVERS)
    printed = environment.run("calibrum", "run", "example/study.toml", "--json", cwd=tmp_path)
    summary = json.loads(printed)
    assert summary["verdict"] == "verified"
    # The published fit is 66.09 +- 1.66 m/d.
    assert summary["posterior"]["K"]["mean"] == pytest.approx(66.09, abs=0.8)
