"""How much more accurate `iterative-pce` is, at the posterior, than a chaos over the whole prior.

    python benchmarks/iterative_pce.py [seeds]

The published ratios are those of Lucor and Le Maître's elliptic problem, whose field and sensors
are not quite ours.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from chaos_comparison import elliptic_errors, scalar_errors

PUBLISHED = {
    (0.01, 0): {500: 0.33, 1000: 0.06, 2000: 0.11, 3000: 0.16},
    (0.001, 0.5): {1500: 1.3e-2},
    (0.001, 1): {1500: 9.9e-4},
    (0.001, 2): {1500: 1.1e-4},
}


def row(label, runs, pairs, published="-"):
    """Medians over seeds, and the range of the ratio."""
    iterative, whole = np.transpose(pairs)
    ratios = iterative / whole
    medians = [f"{np.median(values):.2g}" for values in (iterative, whole, ratios)]
    spread = f"{ratios.min():.2g} to {ratios.max():.2g}"
    print("", label, runs, *medians, spread, published, "", sep=" | ", flush=True)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 5)
    print(" | problem | runs | iterative | global | ratio | range over seeds | published |")
    print(" |---" * 7 + "|")
    for order in (2, 3, 4):
        row(f"scalar, order {order}", 20 * order, [scalar_errors(order, s) for s in range(40)])
    for (sigma, delta), published in PUBLISHED.items():
        errors = np.array([elliptic_errors(sigma, delta, list(published), seed) for seed in seeds])
        for index, (budget, ratio) in enumerate(published.items()):
            row(f"elliptic, sigma {sigma}, delta {delta}", budget, errors[:, index], ratio)
