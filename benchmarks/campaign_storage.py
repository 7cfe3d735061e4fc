"""Store and resume many runs, and large ones: python benchmarks/campaign_storage.py [many|large]

The largest case needs 50 GB free in the temporary folder. Each call includes writing results.h5.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import h5py

from campaign_jobs import SOLVER
from campaign_studies import RUN, cost, write_study

FIELD = {"function": "return {'y': np.arange(1_000_000) + x}"}
CASES = {
    "many": ("a program", 1, {"script": SOLVER}, (10_000, 100_000)),
    "large": ("a function", 1_000_000, FIELD, (200, 2000)),
}


def measure(folder, runs, width, solver):
    if shutil.disk_usage(folder).free < 3.1 * 8 * runs * width:
        raise SystemExit(f"{folder} has too little room for a journal and two results files")
    write_study(folder, runs, **solver)
    for new in (runs, 0):
        spent = cost([*RUN, "--workers", "2"], folder)
        assert json.loads((folder / "study.out/summary.json").read_text())["runs"]["new"] == new
        with h5py.File(folder / "study.out/results.h5") as file:
            last = file["runs/outputs/y"][(slice(None), -1) if width > 1 else ...]
            assert (last == width - 1 + file["runs/parameters/x"][:]).all()
        yield f"{spent.seconds:.1f} s ({spent.cpu:.1f} s CPU), {spent.megabytes:.0f} MB"


if __name__ == "__main__":
    print("| Runs | Values a run | Made and stored | Resumed |\n|---|---|---|---|")
    for kind, width, solver, sizes in map(CASES.get, sys.argv[1:] or CASES):
        for runs in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                cells = " | ".join(measure(Path(scratch), runs, width, solver))
            print(f"| {runs:,} of {kind} | {width:,} | {cells} |", flush=True)
