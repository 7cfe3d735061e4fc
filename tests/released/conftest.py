"""Keeps pytest out of the frozen files, and installs frozen packages without pip."""

import os
import shutil
import tomllib

import pytest

from environments import write_metadata

collect_ignore = ["v0_1"]


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Install the project in a folder, for the processes that the test starts from then on."""
    # Calibrum tells installed code from a user's own by this name.
    site = tmp_path_factory.mktemp("environment") / "site-packages"
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def install(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        points = project["entry-points"]["calibrum"]
        write_metadata(site, project["name"], project["version"], points)
        for module in points.values():
            if (folder / "src").is_dir():
                shutil.copytree(folder / "src" / module, site / module)
            else:
                shutil.copy(folder / f"{module}.py", site)

    return install
