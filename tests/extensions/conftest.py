"""An environment of its own for installing packages, and fake installed packages."""

import os
import site
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import pytest


class Environment:
    """A virtual environment that borrows Calibrum and its libraries, and needs no network."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin/python"
        packages = sysconfig.get_path("purelib", vars={"base": folder})
        line = f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n"
        Path(packages, "borrowed.pth").write_text(line)

    def run(self, *arguments, cwd=None, ranks=None):
        """Run its Python, and give what it prints."""
        launcher = ["mpiexec", "-n", str(ranks)] if ranks else []
        command = [*launcher, self.python, "-P", *map(str, arguments)]
        env = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, *folders):
        self.run("-m", "pip", "install", "--no-index", "--no-build-isolation", *folders)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Put a package with a `calibrum` entry point on the path, here and in child processes."""

    def install(name, point=None, **modules):
        folder = tmp_path / f"site-{name}"
        (info := folder / f"{name}-2.5.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.5\n")
        (info / "entry_points.txt").write_text(f"[calibrum]\n{name} = {point or name}\n")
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
