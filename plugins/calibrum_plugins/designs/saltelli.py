"""The pick-and-freeze design for Sobol indices (Saltelli 2002)."""

import numpy as np
from pydantic import Field

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior
from calibrum_plugins.designs.factors import independent_factors
from calibrum_plugins.designs.samples import Runs, admitted, sobol_stream


class Saltelli(Design):
    """For Sobol indices with no surrogate. A larger design reuses the runs of a smaller one.

    Each block has a point A, then A with each factor in turn taken from B, then B.
    """

    runs: Runs
    """The most runs in all. A block takes factors + 2, and thousands of blocks are usual."""
    groups: dict[str, list[str]] = Field(default={})
    """Parameters that move together as one factor, as in `{ soil = ["K", "porosity"] }`."""
    second: bool = False
    """Also run B with each factor taken from A, for second-order indices."""

    def block_size(self, factors: int) -> int:
        """The runs in one block."""
        return (2 if self.second else 1) * factors + 2

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        factors = independent_factors(prior, self.groups)
        size = self.block_size(len(factors))
        if self.runs < 2 * size:
            raise InputError(
                f"one block takes {size} runs, and at least 2 are needed; found runs = {self.runs}"
            )
        from_b = swaps(factors, self.second)
        first, second = pairs(prior, self.runs // size, rng)
        return np.where(from_b, second[:, None], first[:, None]).reshape(-1, prior.dimension)

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points = self.points(prior, rng)
        size = self.block_size(len(independent_factors(prior, self.groups)))
        drawn = np.isin(np.arange(len(points)) % size, [0, size - 1])
        return Layout(points, drawn, size, {"blocks": len(points) // size})


def pairs(prior: Prior, count: int, rng: np.random.Generator) -> list[Array]:
    """The independent samples A and B, each (count, d)."""
    return np.hsplit(admitted(prior, count, sobol_stream(2 * prior.dimension, rng), copies=2), 2)


def swaps(factors: dict[str, Array], second: bool) -> Array:
    """For each run of a block, the coordinates (block, d) that it takes from B."""
    held = np.array(list(factors.values()))
    none = np.zeros_like(held[:1])
    return np.vstack([none, held, *([~held] if second else []), ~none])
