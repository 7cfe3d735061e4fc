"""Whether truths drawn from the prior rank uniformly in their adaptive posteriors.

OMP_NUM_THREADS=1 python benchmarks/simulation_based_calibration.py
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from simulation_based import trial, uniformity

trials = [trial(seed) for seed in range(1000, 1300)]
print(dict(Counter(verdict for verdict, _ in trials)))
for name, p_value in uniformity(trials).items():
    covered = np.mean([0.05 < shares[name] < 0.95 for _, shares in trials])
    print(f"{name}: p = {p_value:.2f}; the 90% interval holds the truth in {covered:.1%}")
