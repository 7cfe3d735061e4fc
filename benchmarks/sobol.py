"""Sobol indices from a Saltelli design, beside SALib: python benchmarks/sobol.py

Both get the same runs and draw 100 bootstrap resamples. Times are CPU seconds on one thread.
"""

from importlib.metadata import version

import numpy as np
from SALib.analyze import sobol
from threadpoolctl import threadpool_limits

import calibrum
import forward_functions as functions
from forward_functions import timed, unit_cube

# The function, its inputs, the blocks, and whether second-order indices are wanted.
CASES = [
    (functions.g_function, 20, 2**14, False),
    (functions.wing_weight, 10, 2**16, False),
    (functions.piston, 7, 2**12, True),
    (functions.ishigami, 3, 2**10, False),
]


def compare(function, dimension, blocks, second):
    prior = unit_cube(dimension)
    runs = blocks * ((1 + second) * dimension + 2)
    design = calibrum.create("design", "saltelli", runs=runs, second=second)
    x = design.points(prior, np.random.default_rng(1))
    y = function(x)
    response = calibrum.Response.of_runs(prior, x, y, design)
    analysis = calibrum.create("analysis", "sobol")
    ours, seconds = timed(lambda: analysis.of(response).overall, 5)
    problem = {"num_vars": dimension, "names": prior.names, "bounds": [[0, 1]] * dimension}
    peer, peer_seconds = timed(lambda: sobol.analyze(problem, y, calc_second_order=second, seed=1))
    indices = np.array([list(ours[order].values()) for order in ("first", "total")])
    print(
        f"| {function.__name__}, {dimension}-D, {blocks} blocks{', second order' * second} "
        f"| {seconds:.3f} / {peer_seconds:.2f} ({peer_seconds / seconds:.0f}x) "
        f"| {np.abs(indices - [peer['S1'], peer['ST']]).max():.0e} |"
    )


if __name__ == "__main__":
    print(f"Calibrum / SALib {version('salib')}\n")
    print("| Case | Time, s | Largest difference |\n|---|---|---|")
    with threadpool_limits(1):
        for case in CASES:
            compare(*case)
