"""Random one-at-a-time walks on a coarse grid (Morris 1991)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior
from calibrum_plugins.designs.samples import RunCount


class MorrisDesign(Design):
    """For screening many inputs in few runs. A larger design reuses the runs of a smaller one."""

    representative: ClassVar[bool] = False

    runs: RunCount
    """The most runs in all. A trajectory takes inputs + 1, and 10 to 50 of them are usual."""
    levels: int = Field(default=4, ge=2, le=1000, multiple_of=2)
    """The values that each input can take. A step crosses half of them."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        dimension = prior.dimension
        if not prior.independent:
            raise InputError('Morris screening needs independent inputs; use the analysis "hsic"')
        if self.runs < 2 * (dimension + 1):
            raise InputError(
                f"one trajectory takes {dimension + 1} runs, and at least 2 are needed; "
                f"found runs = {self.runs}"
            )
        start, order = rng.random((self.runs // (dimension + 1), 2, 1, dimension)).swapaxes(0, 1)
        moved = order.argsort(axis=2) < np.arange(dimension + 1)[:, None]
        level = (np.floor(start * self.levels) + np.where(moved, self.levels // 2, 0)) % self.levels
        # An unbounded input takes the middles of equally likely slices, and never its bounds.
        bounded = np.isfinite(prior.quantiles([0, 1])).all(axis=0)
        unit = np.where(bounded, level / (self.levels - 1), (level + 0.5) / self.levels)
        return prior.from_unit(unit.reshape(-1, dimension))

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points, size = self.points(prior, rng), prior.dimension + 1
        return Layout(points, block=size, details={"trajectories": len(points) // size})
