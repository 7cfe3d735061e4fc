"""Equally weighted draws from the prior: random, stratified and quasi-random."""

import warnings
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from calibrum import Array, Design, Prior, latin_hypercube

MOST_RUNS = 10_000_000
RunCount = Annotated[int, Field(ge=2, le=MOST_RUNS)]


class _Sample(Design):
    runs: RunCount
    """The number of runs."""


class MonteCarlo(_Sample):
    """Independent random draws. A larger design reuses the runs of a smaller one."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return admitted(prior, self.runs, lambda count: rng.random((count, prior.dimension)))


class LatinHypercube(_Sample):
    """One run in each of `runs` equally likely slices of every input. It is not nested."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return latin_hypercube(prior, self.runs, rng)


class SobolSequence(Design):
    """A scrambled Sobol' sequence, the best default. A larger design reuses a smaller one."""

    runs: RunCount
    """The number of runs. A power of two is the most even."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        return admitted(prior, self.runs, sobol_stream(prior.dimension, rng))


class HaltonSequence(_Sample):
    """A scrambled Halton sequence. A larger design reuses the runs of a smaller one."""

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

    def propose(found: int, tried: int) -> Array:
        unit = np.maximum(take(max(count - found, min(tried, 100_000))), 2.0**-32)
        return prior.from_unit(unit.reshape(-1, prior.dimension)).reshape(unit.shape)

    return prior.first_admitted(count, propose, copies)
