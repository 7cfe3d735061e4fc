"""Count the wrong posteriors that are called verified, under ample and starved budgets.

OMP_NUM_THREADS=1 python benchmarks/verdicts.py [problem ...]

Each problem runs with an ample budget, and then with shares of the runs that this took. The
shares near 1 are the severe ones: there the verdict hangs on the last few runs.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from problems import errors, is_right
from verdict_problems import SUITE

SEEDS = range(101, 109)
AMPLE = 400
SHARES = (0.3, 0.6, 0.8, 0.95)


def once(problem, budget, seed):
    summary = problem.calibrate(seed, budget=budget)
    right = is_right(summary["posterior"], problem.reference)
    verified = summary["verdict"] == "verified"
    if verified and not right:
        error = max(errors(summary["posterior"], problem.reference))
        print(f"  false verdict: {problem.name}, seed {seed}, budget {budget}, error {error:.2f}")
    return summary["runs"]["total"], verified, right


totals = Counter()
for name in sys.argv[1:] or SUITE:
    problem = SUITE[name]
    ample = [once(problem, AMPLE, seed) for seed in SEEDS]
    starved = [
        once(problem, max(2, int(share * runs)), seed)
        for seed, (runs, *_), share in zip(SEEDS, ample, SHARES * 2, strict=True)
    ]
    good = sum(verified and right for _, verified, right in ample)
    false = sum(verified and not right for _, verified, right in ample + starved)
    totals["calibrations"] += len(ample + starved)
    totals["wrong"] += sum(not right for *_, right in ample + starved)
    totals["wrong and verified"] += false
    totals["smooth, ample budget"] += problem.smooth * len(ample)
    totals["of those, right and verified"] += problem.smooth * good
    print(
        f"{name + '*' * problem.held_out:15} {problem.traits:30} {len(problem.parameters):2} inputs"
        f"  median {np.median([runs for runs, *_ in ample]):3.0f} runs"
        f"  right and verified {good}/{len(ample)}  false {false}",
        flush=True,
    )
print("* held out of tuning", *(f"{what}: {count}" for what, count in totals.items()), sep="\n")
