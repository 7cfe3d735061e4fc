"""An environment of its own for installing packages, and fake installed packages."""

import os
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder


class Environment:
    """A virtual environment with no Calibrum. It borrows the libraries, so it needs no network."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        for borrowed in Path(sysconfig.get_path("purelib")).iterdir():
            if "calibrum" not in borrowed.name and borrowed.suffix != ".pth":
                (self.packages / borrowed.name).symlink_to(borrowed)
        # mpi4py looks for the mpich wheel's library in its own environment.
        for library in Path(sys.prefix).glob("lib/*mpi*"):
            (folder / "lib" / library.name).symlink_to(library)

    def run(self, program, *arguments, cwd=None, ranks=None):
        """Run one of its programs, and give what it prints."""
        launcher = ["mpiexec", "-n", str(ranks)] if ranks else []
        command = [*launcher, self.folder / "bin" / program, *arguments]
        env = {name: value for name, value in os.environ.items() if "PYT" not in name}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONSAFEPATH": "1"}
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, *sources):
        """With no index, pip fails if a declared dependency is not among the borrowed ones."""
        options = "--no-index", "--no-build-isolation", "--no-compile"
        self.run("python", "-m", "pip", "install", *options, *sources)


@pytest.fixture(scope="session")
def new_environment(tmp_path_factory):
    return lambda: Environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="session")
def environment(new_environment, build_wheel):
    """One that has Calibrum from its wheel. Tests add their packages to it."""
    environment = new_environment()
    environment.install(build_wheel(Path(__file__).parents[2]))
    return environment


@pytest.fixture(scope="session")
def build_wheel(tmp_path_factory):
    """Builds in this process, which saves the two that pip starts for each package."""
    wheels = str(tmp_path_factory.mktemp("wheels"))
    return lambda root: next(WheelBuilder(str(root)).build(directory=wheels, versions=["standard"]))


def write_metadata(site, name, version, points):
    """Write what pip would, for a package in `site` that has these `calibrum` entry points."""
    (info := site / f"{name.replace('-', '_')}-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    lines = "".join(f"{point} = {module}\n" for point, module in points.items())
    (info / "entry_points.txt").write_text(f"[calibrum]\n{lines}")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Put a package with a `calibrum` entry point on the path, here and in child processes."""

    def install(name, point=None, **modules):
        folder = tmp_path / f"site-{name}"
        write_metadata(folder, name, "2.5", {name: point or name})
        (folder / name).mkdir()
        for module, text in modules.items():
            (folder / name / f"{module}.py").write_text(textwrap.dedent(text))
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        names.append(name)

    names = []
    yield install
    for module in [module for module in sys.modules if module.partition(".")[0] in names]:
        del sys.modules[module]
