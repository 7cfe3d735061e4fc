"""Fixtures that drive one adapter, and that find the real solvers."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import calibrum


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="session")
def recorded():
    return Path(__file__).parent / "recorded"


@pytest.fixture
def run_once(tmp_path):
    """Check a model as a study would, and make one run. Its folder is kept."""

    def run(kind, values=(), **options):
        model, values = calibrum.create("model", kind, **options), dict(values)
        model.check({name: np.shape(value) for name, value in values.items()})
        return calibrum.try_once(model, values, Path(tempfile.mkdtemp(dir=tmp_path)))

    return run


@pytest.fixture
def replay(recorded):
    """A command that prints a recorded run's log, leaves its files, and exits with 0."""
    return lambda name: [
        "sh",
        "-c",
        'cat "$0/solver.log"; cp -R "$0"/[!s]* . || :',
        recorded / name,
    ]


@pytest.fixture(scope="session")
def program():
    """The path of a solver, from the PATH or from an environment variable. Skips without it."""

    def find(name):
        if not (found := shutil.which(os.environ.get(name, name))):
            pytest.skip(f"{name} is not available")
        return Path(found).absolute()

    return find


@pytest.fixture
def example(examples, tmp_path, cli):
    """Run a copy of an example's study, with some text of it or its scripts replaced."""

    def run(study, changes=(), *, ranks=None, status=0):
        folder = tmp_path / "example"
        ignore = shutil.ignore_patterns("*.out")
        shutil.copytree((examples / study).parent, folder, ignore=ignore, dirs_exist_ok=True)
        path = folder / Path(study).name
        for old, new in dict(changes).items():
            files = [file for file in [path, *folder.glob("*.py")] if old in file.read_text()]
            assert files
            for file in files:
                file.write_text(file.read_text().replace(old, new))
        done = cli("run", path, "--json", ranks=ranks)
        assert done.returncode == status, done.stderr
        assert json.loads(done.stdout)["runs"]["failed"] == 0
        return calibrum.load(path.with_suffix(".out"))

    return run
