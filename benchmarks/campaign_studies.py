"""Studies for the campaign benchmarks, and the cost of a command."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(sys.executable).parent
RUN = [PROGRAMS / "calibrum", "run", "study.toml", "--json"]
SCRIPT = """kind = "command"
command = ["sh", "solver"]
files = ["solver"]
templates = { "in.txt" = "in.tpl" }
outputs.y.file = "out.txt"
"""
FUNCTION = 'kind = "python"\nfunction = "model.py:forward"\n'
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CALIBRUM_NO_REPORT": "1"}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    """Seconds, of the command and the processes that it waited for."""
    megabytes: float
    """The peak memory of the largest of those processes."""


def mpiexec(ranks, programs=PROGRAMS):
    return [programs / "mpiexec", "-n", str(ranks)]


def write_study(folder, runs, *, script=None, function=None, low=0, high=1):
    """A design in one parameter, x, for a shell script or for the body of a Python function."""
    (folder / "in.tpl").write_text("{{ x }}\n")
    (folder / "solver").write_text(script or "")
    (folder / "model.py").write_text(f"import numpy as np\ndef forward(x):\n    {function}\n")
    (folder / "study.toml").write_text(
        f'[parameters]\nx = {{ prior = "uniform", low = {low}, high = {high} }}\n'
        f'[model]\n{SCRIPT if script else FUNCTION}[design]\nkind = "monte-carlo"\nruns = {runs}\n'
    )


def cost(command, folder):
    with (folder / "printed").open("w") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=printed)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{(folder / 'printed').read_text()[-3000:]}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)
