"""How often a poor surrogate passes its check: python benchmarks/surrogate_verdicts.py [kind ...]

Each surrogate learns 20 functions from 20, 60 and 200 runs of Sobol' and random designs. It passes
if its own error is within the default `max_error`, 0.1. The true error is the root mean square on
10,000 fresh points, over the output's sd. No function here had a part in choosing a constant.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

import calibrum
from forward_functions import circuit, relative_error, wing_weight

UNIFORM = {"prior": "uniform", "low": 0, "high": 1}
NORMAL = {"prior": "normal", "mean": 0, "sd": 1}
LOGNORMAL = {"prior": "lognormal", "median": 1, "log_sd": 0.6}
LOGUNIFORM = {"prior": "loguniform", "low": 0.1, "high": 10}
GAMMA = {"prior": "scipy", "distribution": "gamma", "a": 3}
GUMBEL = {"prior": "scipy", "distribution": "gumbel_r"}

FUNCTIONS = [
    ([UNIFORM] * 6, lambda *x: circuit(np.transpose(x))),
    ([UNIFORM] * 10, lambda *x: wing_weight(np.transpose(x))),
    ([UNIFORM] * 5, lambda a, b, c, d, e: 2 * np.sin(np.pi * a * b) + 4 * (c - 0.5) ** 2 + d + e),
    ([UNIFORM] * 4, lambda a, b, c, d: np.cos(4 * a + 3 * b + 2 * c + d)),
    ([UNIFORM] * 2, lambda a, b: 1 / (0.05 + (a - 0.3) ** 2) / (0.2 + (b - 0.6) ** 2)),
    ([UNIFORM] * 2, lambda a, b: np.exp(-3 * np.abs(a - 0.4) - np.abs(b - 0.7))),
    ([UNIFORM] * 2, lambda a, b: np.exp(a + b) * (a < 0.85)),
    ([UNIFORM] * 3, lambda a, b, c: np.minimum(a + 0.5 * c, 0.3 + b)),
    ([UNIFORM] * 3, lambda a, b, c: a**0.3 + b / (c + 0.1)),
    ([UNIFORM] * 3, lambda a, b, c: a + b * c + 0.04 * np.sin(1e6 * a * b)),
    ([NORMAL] * 2, lambda a, b: np.arctan(2 * a) + 0.2 * b**2),
    ([NORMAL] * 3, lambda a, b, c: np.sqrt(1 + a**2 + b**2) + 0.3 * c),
    ([NORMAL] * 2, lambda a, b: np.log1p(np.exp(3 * a - 2)) + 0.1 * b),
    ([NORMAL] * 6, lambda *x: np.exp(np.dot([0.3, 0.2, 0.15, 0.1, 0.05, 0.05], x))),
    ([NORMAL], lambda a: np.exp(-(a**2)) * np.cos(2 * a)),
    ([LOGNORMAL] * 3, lambda a, b, c: 1 / (1 / a + 1 / b + 1 / c)),
    ([LOGNORMAL, UNIFORM], lambda a, b: a**1.5 * (1 + b)),
    ([LOGUNIFORM] * 2, lambda a, b: np.exp(-a / b) / np.sqrt(b)),
    ([GAMMA, UNIFORM], lambda a, b: np.sin(a) / (1 + b * a)),
    ([GUMBEL, LOGNORMAL], lambda a, b: (np.abs(3 + a) / b) ** 0.6),
]


def trials(kind):
    """Whether each fit passed, and its true error."""
    for number, (marginals, function) in enumerate(FUNCTIONS):
        prior = calibrum.Prior({f"x{i}": marginal for i, marginal in enumerate(marginals)})
        rng = np.random.default_rng(number)
        fresh = prior.sample(10_000, rng)
        for runs in (20, 60, 200):
            for design in ("sobol", "monte-carlo") * 2:
                x = calibrum.create("design", design, runs=runs).points(prior, rng)
                fitted = calibrum.create("surrogate", kind).fit(prior, x, function(*x.T))
                passed = not fitted.error.doubt(fitted.surrogate.max_error)
                yield passed, relative_error(fitted.predict(fresh), function(*fresh.T))


if __name__ == "__main__":
    print(
        "| Surrogate | Fits | Passed | Of those, true error above 0.1 / above 0.2 | Worst ", end=""
    )
    print("| Failed, with true error below 0.05 |\n|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for kind in sys.argv[1:] or ["pce", "gp", "multi-element"]:
            passed, errors = map(np.array, zip(*trials(kind), strict=True))
            good = errors[passed]
            print(
                f"| `{kind}` | {len(passed)} | {len(good)} "
                f"| {np.sum(good > 0.1)} / {np.sum(good > 0.2)} | {good.max():.2f} "
                f"| {np.sum(errors[~passed] < 0.05)} |",
                flush=True,
            )
