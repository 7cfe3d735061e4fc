"""A design: it chooses where the solver runs, with no randomness but `rng`."""

import numpy as np
from pydantic import Field

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior


class Antithetic(Design):
    """Random points in mirrored pairs, whose errors cancel in the mean of a monotonic output."""

    runs: int = Field(ge=2, multiple_of=2)
    """How many points there are."""

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        if prior.dependence.constraints:
            raise InputError("a point's mirror image may break a constraint; use another design")
        scores = rng.standard_normal((self.runs // 2, prior.dimension))
        return prior.from_normal(np.hstack([scores, -scores]).reshape(self.runs, -1))

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        return Layout(self.points(prior, rng), block=2)
