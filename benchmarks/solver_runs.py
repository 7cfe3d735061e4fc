"""Solver runs and CPU seconds to a right posterior, from the prior alone, beside emcee and PyVBMC.

pip install emcee pyvbmc
OMP_NUM_THREADS=1 python benchmarks/solver_runs.py [--no-peers]
"""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from peers_solver_runs import emcee_cost, pyvbmc_cost
from problems import PROBLEMS, is_right

SEEDS = range(101, 112)
PEERS = {} if "--no-peers" in sys.argv else {"emcee": emcee_cost, "PyVBMC": pyvbmc_cost}


def once(problem, seed):
    start = time.process_time()
    summary = problem.calibrate(seed, budget=1000)
    good = summary["verdict"] == "verified" and is_right(summary["posterior"], problem.reference)
    return summary["runs"]["total"], time.process_time() - start, good


for name, problem in PROBLEMS.items():
    runs, seconds, good = np.transpose([once(problem, seed) for seed in SEEDS])
    print(
        f"{name}: Calibrum {np.median(runs):.0f} runs ({runs.min():.0f} to {runs.max():.0f}), "
        f"{np.median(seconds):.1f} s, {good.sum():.0f} of {len(good)} right and verified",
        flush=True,
    )
    for peer, measure in PEERS.items():
        cost = measure(problem)
        print(
            f"{name}: {peer} {cost['version']} {cost['runs']:,} runs, {cost['seconds']:.1f} s, "
            f"{'right' if cost['right'] else 'wrong'}",
            flush=True,
        )
