"""Wall time per run of a trivial program on two workers: python benchmarks/campaign_overhead.py

`--peers PYTHON` names an interpreter that has libensemble, easyvvuq, mpi4py and mpich. Dakota is
measured if it is on the PATH. Each time is the best of several, taken in turn; the time per run
leaves out the start-up, which is that of a job of 10 runs. Every tool's outputs are checked.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import h5py

from campaign_jobs import SOLVER
from campaign_studies import RUN, cost, mpiexec, write_study

JOBS = Path(__file__).absolute().with_name("campaign_jobs.py")
FROM_PYTHON = "import calibrum; calibrum.Study.from_file('study.toml').run(workers=2)"
FEW = 10


def commands(peers):
    found = {
        "Bare threads and subprocess": [sys.executable, JOBS, "bare"],
        "Calibrum, command line": [*RUN, "--workers", "2"],
        "Calibrum, Python": [sys.executable, "-c", FROM_PYTHON],
        "Calibrum, mpiexec -n 2": [*mpiexec(2), *RUN],
    }
    if peers:
        launcher = mpiexec(3, peers.parent)
        found["libEnsemble, local"] = [peers, JOBS, "libensemble"]
        found["libEnsemble, mpiexec -n 3"] = [*launcher, peers, JOBS, "libensemble-mpi"]
        found["EasyVVUQ"] = [peers, JOBS, "easyvvuq"]
    if shutil.which("dakota"):
        found["Dakota, no template"] = [sys.executable, JOBS, "dakota"]
        found["Dakota with dprepro"] = [sys.executable, JOBS, "dakota-dprepro"]
    return found


def measure(command, runs, folder):
    folder = Path(tempfile.mkdtemp(dir=folder))
    write_study(folder, runs, script=SOLVER)
    if JOBS in command:
        return cost([*command, str(runs)], folder)
    spent = cost(command, folder)
    with h5py.File(folder / "study.out/results.h5") as file:
        x, y = file["runs/parameters/x"][:], file["runs/outputs/y"][:]
    assert len(y) == runs and (x == y).all()
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    tools = commands(given.peers)
    sizes = {name: given.runs // (10 if "dprepro" in name else 1) for name in tools}
    costs = {}
    # Nothing is deleted until the end, since a deletion slows the file system for a while.
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(given.repeats):
            for name, command in tools.items():
                for runs in (FEW, sizes[name]):
                    costs.setdefault((name, runs), []).append(measure(command, runs, folder))
    print("| Tool | ms a run | Against the bare loop | CPU ms a run | Start-up, s |")
    print("|---|---|---|---|---|")
    bare = None
    for name, runs in sizes.items():
        few, many = min(costs[name, FEW]), min(costs[name, runs])
        each, cpu = (1000 * (many[part] - few[part]) / (runs - FEW) for part in (0, 1))
        bare = bare or each
        print(f"| {name} | {each:.2f} | {each / bare:.2f}x | {cpu:.2f} | {few.seconds:.2f} |")


if __name__ == "__main__":
    main()
