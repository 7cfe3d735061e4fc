"""Equally weighted draws from the prior: random, stratified and quasi-random."""

import warnings
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from calibrum import Array, Design, InputError, Prior, latin_hypercube

MOST_RUNS = 10_000_000
Runs = Annotated[int, Field(ge=2, le=MOST_RUNS)]


class MonteCarlo(Design):
    """Independent random draws. A larger design reuses the runs of a smaller one."""

    runs: Runs
    """The number of runs."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return admitted(prior, self.runs, lambda count: rng.random((count, prior.dimension)))


class LatinHypercube(Design):
    """One run in each of `runs` equally likely slices of every input. It is not nested."""

    runs: Runs
    """The number of runs."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return latin_hypercube(prior, self.runs, rng)


class SobolSequence(Design):
    """A scrambled Sobol' sequence, the best default. A larger design reuses a smaller one."""

    runs: Runs
    """The number of runs. A power of two is the most even."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return admitted(prior, self.runs, sobol_stream(prior.dimension, rng))


class HaltonSequence(Design):
    """A scrambled Halton sequence. A larger design reuses the runs of a smaller one."""

    runs: Runs
    """The number of runs."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        from scipy.stats import qmc

        return admitted(prior, self.runs, qmc.Halton(prior.dimension, rng=rng).random)


def sobol_stream(dimension: int, rng: np.random.Generator) -> Callable[[int], Array]:
    """A function that gives the next points (count, dimension) of a scrambled Sobol' sequence."""
    from scipy.stats import qmc

    engine = qmc.Sobol(dimension, rng=rng)

    def take(count: int) -> Array:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return engine.random(count)

    return take


def admitted(prior: Prior, count: int, take: Callable[[int], Array], copies: int = 1) -> Array:
    """The first `count` rows of a stream of unit points that obey the prior's constraints.

    A row holds `copies` points side by side, and the result is (count, copies * d).
    """
    parts, found, tried = [], 0, 0
    while found < count:
        if tried > 2_000_000 and found < 1e-4 * tried:
            raise InputError("the constraints leave too little of the prior to draw from")
        unit = take(max(count - found, min(tried, 100_000)))
        points = prior.from_unit(np.maximum(unit, 2.0**-32).reshape(-1, prior.dimension))
        obeyed = prior.admits(points).reshape(-1, copies).all(axis=1)
        parts.append(points.reshape(unit.shape)[obeyed])
        found, tried = found + len(parts[-1]), tried + len(unit)
    return np.vstack(parts)[:count]
