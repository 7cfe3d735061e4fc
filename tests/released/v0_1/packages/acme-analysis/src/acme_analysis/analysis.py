"""An analysis: statistics of one output's m values, from runs or through a surrogate."""

import numpy as np
from pydantic import Field

from calibrum import Analysis, Array, Response, Statistics, Tree


class TailMean(Analysis):
    """The mean of the highest outcomes, also known as the expected shortfall."""

    share: float = Field(default=0.1, gt=0, le=1)
    """The share of outcomes that counts as the tail."""

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        _, ensemble = response.draws(rng)
        count = max(1, round(self.share * len(ensemble)))

        def tail_mean(outcomes: Array) -> Tree:
            """Each row holds every outcome of one value."""
            return {"mean": np.sort(outcomes, axis=1)[:, -count:].mean(axis=1)}

        doubts = (f"the tail holds only {count} outcomes; make more runs",) if count < 5 else ()
        return Statistics(ensemble.map(tail_mean), doubts=doubts)
