"""How well the coordinator feeds its workers: python benchmarks/campaign_ranks.py [word]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import psutil

from campaign_jobs import SOLVER
from campaign_studies import RUN, cost, mpiexec, write_study

SLEEPER = f"{SOLVER}exec sleep $x\n"


def idle_ranks(folder):
    """One rank waits for a solver, and the others for work."""
    write_study(folder, 2, script=f"touch ../../../started; {SLEEPER}", low=6, high=7)
    command = [*mpiexec(4), *RUN, "--workers", "1"]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None and not (folder / "started").exists():
            time.sleep(0.1)
        ranks = job.children()[0].children()
        for rank in ranks:
            rank.cpu_percent()
        time.sleep(10)
        used = [rank.cpu_percent() for rank in ranks]
    return ", ".join(f"{share:.1f}%" for share in used)


def busy(folder, launcher, workers, runs, shortest):
    """The solvers' own time, as a share of the workers' time between the first start and the last
    start, and between the first start and the last end."""
    write_study(folder, runs, script=SLEEPER, low=shortest, high=10 * shortest)
    cost([*launcher, *RUN, "--workers", str(workers)], folder)
    with h5py.File(folder / "study.out/results.h5") as file:
        slept, started = file["runs/outputs/y"][:], file["runs/started"][:]
        ended = started + file["runs/seconds"][:]
    fed = (started.max() - started).clip(max=slept).sum() / (started.max() - started.min())
    whole = slept.sum() / (ended.max() - started.min())
    return f"{fed / workers:.1%} while runs were left, {whole / workers:.1%} in all"


def rate(folder, launcher, runs, **solver):
    write_study(folder, runs, **solver)
    cost([*launcher, *RUN, "--workers", "2"], folder)
    with h5py.File(folder / "study.out/results.h5") as file:
        started = file["runs/started"][:]
    return f"{runs / (started.max() - started.min()):,.0f} runs a second"


FUNCTION = {"function": "return {'y': x}"}
CASES = {
    "CPU of each of 4 waiting ranks": idle_ranks,
    "Busy: 16 ranks, 640 runs of 0.2 to 2 s": lambda f: busy(f, mpiexec(16), 16, 640, 0.2),
    "Busy: 512 local workers, 5,120 runs of 0.5 to 5 s": lambda f: busy(f, [], 512, 5120, 0.5),
    "Dispatch: a program, local": lambda f: rate(f, [], 5000, script=SOLVER),
    "Dispatch: a program, MPI": lambda f: rate(f, mpiexec(2), 5000, script=SOLVER),
    "Dispatch: a function, local": lambda f: rate(f, [], 100_000, **FUNCTION),
    "Dispatch: a function, MPI": lambda f: rate(f, mpiexec(2), 100_000, **FUNCTION),
}

if __name__ == "__main__":
    print("| Measure | Found |\n|---|---|")
    for label, case in CASES.items():
        if not all(word in label for word in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            print(f"| {label} | {case(Path(scratch))} |", flush=True)
