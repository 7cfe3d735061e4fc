"""Tempered sequential Monte Carlo, which also estimates the model evidence."""

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Chains, LogLikelihood, Prior, Sampler
from calibrum_plugins.samplers.target import Target
from calibrum_plugins.samplers.tempering import temper


class Smc(Sampler):
    """Sequential Monte Carlo from the prior to the posterior. It gives the model evidence."""

    particles: int = Field(2000, ge=50)
    """The size of each island's population. Use at least 30 for each parameter."""
    islands: PositiveInt = 4
    """Independent populations. Each is reported as a chain, so R-hat compares them."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        islands = [
            temper(Target(prior, log_likelihood), self.particles, rng) for _ in range(self.islands)
        ]
        draws = [island.moves.refresh(island.walkers, 0.1, 30).points for island in islands]
        evidence = np.logaddexp.reduce([island.log_evidence for island in islands])
        doubts = dict.fromkeys(doubt for island in islands for doubt in island.doubts)
        return Chains(np.stack(draws), float(evidence - np.log(self.islands)), tuple(doubts))
