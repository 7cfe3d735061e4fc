"""Kill campaigns at random moments: python benchmarks/campaign_kills.py [local|mpi]

SIGKILL, SIGTERM or SIGINT goes to one process, to the first, or to all. After each, every run that
was recorded must be unchanged, results.h5 must open, and no process may be left. A study is resumed
until it ends, and must then give the answer of one that was left alone. A finished study is also
called again, so that kills land in replay, analysis and saving.
"""

import importlib
import os
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
bench = importlib.import_module("campaign.bench")

KILLS, RUNS = 200, 1500
LAUNCHERS = {"local": (), "mpi": (*bench.MPICH, 2)}
os.environ["CALIBRUM_NO_REPORT"] = "1"


def study(folder):
    made = bench.Bench(Path(tempfile.mkdtemp(dir=folder)))
    made.write_study(RUNS, extra="[campaign]\nworkers = 2")
    return made


def harass(folder, launcher, wanted, expected, rng):
    kills = late = studies = repeated = 0
    while kills < wanted:
        victim, finished = study(folder), 0
        while finished < 3 and kills < wanted:
            complete = len(victim.recorded()) == RUNS
            landed = bench.kill_at_random(victim, launcher, rng, 0.15 if complete else 0.6)
            kills, late, finished = kills + landed, late + landed * complete, finished + complete
        assert victim.finish(launcher=launcher)["analyses"] == expected
        studies, repeated = studies + 1, repeated + victim.calls - RUNS
    return f"{kills} | {late} | {studies} | {repeated / kills:.1f}"


if __name__ == "__main__":
    print("| Where | Kills | After the last run | Studies | Runs repeated a kill |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        expected = study(scratch).finish()["analyses"]
        for label in sys.argv[1:] or LAUNCHERS:
            row = harass(scratch, LAUNCHERS[label], KILLS, expected, random.Random(1))
            print(f"| {label} | {row} |", flush=True)
