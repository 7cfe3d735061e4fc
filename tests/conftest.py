"""Fixtures that run Calibrum as users do, and the rule that a required program is never skipped."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["environments", "finished_studies"]

PROGRAMS = Path(sys.executable).parent
os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
# Tests run side by side, so each keeps to one thread, and MPI keeps to this machine.
for name, value in {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "CALIBRUM_NO_REPORT": "1",
    "HYDRA_IFACE": "lo",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "UCX_TLS": "self,sm",
}.items():
    os.environ.setdefault(name, value)


@pytest.fixture(scope="session")
def cli():
    """Run the `calibrum` command, under `mpiexec` if `ranks` is given."""

    def run(*arguments, ranks=None, **options):
        launcher = [PROGRAMS / "mpiexec", "-n", str(ranks)] if ranks else []
        command = [*launcher, PROGRAMS / "calibrum", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, **{"timeout": 500, **options}
        )

    return run


@pytest.fixture
def bench(tmp_path):
    """A study folder with a small solver, and ways to watch what it does."""
    from bench import Bench

    made = Bench(tmp_path)
    yield made
    made.end_processes()


@pytest.fixture
def line(tmp_path):
    """Studies of a straight line, whose solver counts its runs."""
    from line_study import Line

    return Line(tmp_path)


@pytest.fixture(autouse=True)
def floating_point_settings():
    """A Devito kernel makes its process flush subnormal numbers, which later tests must not."""
    library, saved = ctypes.CDLL(None), ctypes.create_string_buffer(512)
    library.fegetenv(saved)
    yield
    library.fesetenv(saved)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    needed = {name for mark in item.iter_markers("needs") for name in mark.args}
    required = needed & set(os.environ.get("CALIBRUM_REQUIRE", "").split(","))
    if report.skipped and required:
        report.outcome = "failed"
        report.longrepr = f"skipped although {', '.join(required)} is required: {report.longrepr}"
    return report
