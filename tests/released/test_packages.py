"""The scaffolds that 0.1.0 wrote, and its example package, work unchanged."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import calibrum
from pages import run

PACKAGES = Path(__file__).parent / "v0_1/packages"
VERDICTS = {
    "analysis": "exact",
    "calibration": "exact",
    "design": "exact",
    "executor": "exact",
    "model": "exact",
    "noise": "exact",
    "prior": "exact",
    "reader": "exact",
    "reducer": "verified",
    "sampler": "exact",
    "surrogate": "verified",
}
"""What 0.1.0 said of each scaffold's study."""
RUN_EACH = """
import sys
from calibrum.cli import app
for study in sys.argv[1:]:
    assert not app(["run", study], standalone_mode=False), study
"""


@pytest.fixture
def packages(install, tmp_path):
    """A copy of the packages, all installed together."""
    home = shutil.copytree(PACKAGES, tmp_path / "packages")
    for package in home.iterdir():
        install(package)
    return home


def test_every_package_passes_its_own_tests(packages):
    report = run([sys.executable, "-m", "pytest", "-rA", "--rootdir=."], packages)
    assert "skipped" not in report
    under_mpi = re.findall(r"^PASSED (\S+?)/.*::test_works_under_mpi", report, re.MULTILINE)
    assert under_mpi == [f"acme-{role}" for role in VERDICTS] + ["extension_package"] * 5


def test_every_scaffold_runs_its_study(packages):
    """One process runs all the commands, which saves starting eleven."""
    studies = [f"acme-{role}/study.toml" for role in VERDICTS]
    run([sys.executable, "-c", RUN_EACH, *studies], packages)
    for role, verdict in VERDICTS.items():
        result = calibrum.load(packages / f"acme-{role}/study.out")
        summary = result.summary()
        assert summary["plugins"][f"{role} acme-{role}"] == f"acme-{role} 0.1.0"
        assert (summary["verdict"], summary["runs"]["failed"]) == (verdict, 0), role
        if "posterior" in summary:
            assert summary["posterior"]["rate"]["mean"] == pytest.approx(0.26, abs=0.02), role
        else:
            height, rate = (result.runs["parameters"][name] for name in ("height", "rate"))
            assert np.allclose(result.runs["outputs"]["level"][:, 1], height * np.exp(-rate)), role


def test_the_example_finds_the_values_that_made_its_data(packages):
    run(["calibrum", "run", "study.toml"], packages / "extension_package")
    summary = calibrum.load(packages / "extension_package/study.out").summary()
    assert summary["verdict"] == "verified"
    assert sum(made == "tracer-test 1.0.0" for made in summary["plugins"].values()) == 5
    for name, true in {"velocity": 0.52, "dispersivity": 0.04}.items():
        found = summary["posterior"][name]
        assert abs(found["mean"] - true) < 3 * found["sd"] < 0.3 * true
