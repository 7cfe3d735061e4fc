"""The pick-and-freeze design for Sobol indices (Saltelli 2002)."""

import numpy as np
from pydantic import Field

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior
from calibrum_plugins.designs.factors import independent_factors
from calibrum_plugins.designs.samples import RunCount, admitted, sobol_stream


class Saltelli(Design):
    """For Sobol indices with no surrogate. A larger design reuses the runs of a smaller one.

    Each block has a point A, then A with each factor in turn taken from B, then B.
    """

    runs: RunCount
    """The most runs in all. A block takes factors + 2, and thousands of blocks are usual."""
    groups: dict[str, list[str]] = Field(default={})
    """Parameters that move together as one factor, as in `{ soil = ["K", "porosity"] }`."""
    second: bool = False
    """Also run B with each factor taken from A, for second-order indices."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        from_b = swaps(independent_factors(prior, self.groups), self.second)
        size = len(from_b)
        if self.runs < 2 * size:
            raise InputError(
                f"one block takes {size} runs, and at least 2 are needed; found runs = {self.runs}"
            )
        return blocks(prior, from_b, self.runs // size, rng)

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points = self.points(prior, rng)
        size = len(swaps(independent_factors(prior, self.groups), self.second))
        drawn = np.isin(np.arange(len(points)) % size, [0, size - 1])
        return Layout(points, drawn, size, {"blocks": len(points) // size})


def blocks(prior: Prior, from_b: Array, count: int, rng: np.random.Generator) -> Array:
    """The points (n, d) of `count` blocks, which mix two independent samples as `swaps` says."""
    a, b = np.hsplit(admitted(prior, count, sobol_stream(2 * prior.dimension, rng), copies=2), 2)
    return np.where(from_b, b[:, None], a[:, None]).reshape(-1, prior.dimension)


def swaps(factors: dict[str, Array], second: bool) -> Array:
    """For each run of a block, the coordinates (block, d) that it takes from B."""
    held = np.array(list(factors.values()))
    none = np.zeros_like(held[:1])
    return np.vstack([none, held, ~held, ~none] if second else [none, held, ~none])
