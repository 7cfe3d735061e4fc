"""Large problems: python benchmarks/field.py [smooth | rough | inputs]

`smooth` and `rough` take a field of 100,000 points from 500 runs through EOF, chaos, its
cross-validation, and three probability maps from 10,000 samples. The unavoidable products are the
runs' Gram matrix, the modes, and the samples' fields, in double precision. `inputs` fits and
cross-validates a chaos in 100 inputs. Times are CPU seconds on one thread.
"""

import resource
import subprocess
import sys

import numpy as np
from threadpoolctl import threadpool_limits

import calibrum
from forward_functions import diffusion, relative_error, timed, unit_cube

POINTS, RUNS, SAMPLES = 100_000, 500, 10_000


def plume(x, mobility):
    """A bump whose place, width and height depend on seven inputs."""
    east, north = np.random.default_rng(0).uniform(-1, 1, (2, POINTS))
    field = np.empty((len(x), POINTS))
    for row, u in zip(field, x - 0.5, strict=True):
        across = (east - mobility * u[0]) ** 2 * (1 + 0.4 * u[2])
        along = (north - mobility * u[1]) ** 2 * (1 + 0.4 * u[3])
        row[:] = np.exp(u[4] - 3 * (across + along)) + 0.1 * (u[5] * east + u[6] * north)
    return field


def peak_memory():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


def field(mobility):
    prior, rng = unit_cube(7), np.random.default_rng(1)
    x = prior.sample(RUNS, rng)
    y = plume(x, mobility)
    surrogate = calibrum.create("surrogate", "pce", reducer={"kind": "eof", "variance": 0.999})
    analysis = calibrum.create(
        "analysis", "intervals", edges=[0, 0.2, 0.5, np.inf], samples=SAMPLES
    )
    fitted, fit = timed(lambda: surrogate.fit(prior, x, y))
    error, check = timed(lambda: fitted.error.total)
    _, maps = timed(lambda: analysis.of(fitted))
    memory, modes = peak_memory(), fitted.reduction.modes
    weights, block = rng.random((len(modes), SAMPLES)), np.empty((20, SAMPLES))

    def products():
        (y @ y.T)[: len(modes)] @ y
        for start in range(0, POINTS, len(block)):
            np.matmul(modes.T[start : start + len(block)], weights, out=block)

    floor, total = timed(products)[1], fit + check + maps
    fresh = prior.sample(100, rng)
    print(
        f"| {len(modes)} modes | {total:.1f} (fit {fit:.1f}, check {check:.1f}, maps {maps:.1f}) "
        f"| {floor:.1f} ({total / floor:.1f}x) | {memory} "
        f"| {error:.1e} / {relative_error(fitted.predict(fresh), plume(fresh, mobility)):.1e} |"
    )


def inputs():
    prior = unit_cube(100)
    x, fresh = np.split(prior.sample(11_000, np.random.default_rng(1)), [1000])
    y, truth = diffusion(x)[:, 30], diffusion(fresh)[:, 30]
    fitted, fit = timed(lambda: calibrum.create("surrogate", "pce").fit(prior, x, y))
    error, check = timed(lambda: fitted.error.total)
    print(
        f"| 100 inputs, 1000 runs | {fit + check:.1f} (fit {fit:.1f}, check {check:.1f}) | "
        f"| {peak_memory()} | {error:.1e} / {relative_error(fitted.predict(fresh), truth):.1e} |"
    )


CASES = {"smooth": lambda: field(0.1), "rough": lambda: field(0.8), "inputs": inputs}

if __name__ == "__main__" and sys.argv[1:]:
    with threadpool_limits(1):
        CASES[sys.argv[1]]()
elif __name__ == "__main__":
    print("| Case | Time, s | Unavoidable products, s | Peak memory | Error, reported / true |")
    print("|---|---|---|---|---|", flush=True)
    for case in CASES:
        subprocess.run([sys.executable, __file__, case], check=True)
