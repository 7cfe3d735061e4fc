"""Tempered sequential Monte Carlo, which also estimates the model evidence."""

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Chains, InputError, LogLikelihood, Prior, Sampler
from calibrum_plugins.population.exploration import Population, explore
from calibrum_plugins.population.target import Target
from calibrum_plugins.samplers.markov import GOOD_RHAT

# Islands whose log evidences lie further apart disagree on the evidence by a factor of e.
_MOST_EVIDENCE_RANGE = 1
# Importance sampling with fewer effective draws has an error of over 30%.
_FEWEST_EFFECTIVE = 10


class Smc(Sampler):
    """Sequential Monte Carlo from the prior to the posterior. It gives the model evidence."""

    particles: int | None = Field(default=None, ge=50)
    """The size of each island's population: by default 40 for each parameter, and at least 1000."""
    islands: PositiveInt = 4
    """Independent populations. Each is reported as a chain, so R-hat compares them."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        if self.particles is not None and self.particles < 5 * prior.dimension:
            raise InputError(
                f"sampler.particles: {self.particles} cannot describe {prior.dimension} "
                f"parameters; use at least {5 * prior.dimension}, or leave it out"
            )
        target = Target.of(prior, log_likelihood)
        islands = [
            explore(target, rng, self.particles, persistent=True) for _ in range(self.islands)
        ]
        draws = [island.moves.refresh(island.walkers, memory=0.1).points for island in islands]
        estimates = [_log_evidence(island) for island in islands]
        log_evidence = float(np.logaddexp.reduce(estimates) - np.log(self.islands))
        doubts = list(dict.fromkeys(doubt for island in islands for doubt in island.doubts))
        chains = Chains(np.stack(draws))
        if self.islands > 1 and not chains.rhat.max() < GOOD_RHAT:
            doubts.append(f"{chains.shortfall(prior.names)}; raise the sampler's particles")
        if np.ptp(estimates) > _MOST_EVIDENCE_RANGE:
            doubts.append(
                f"the islands' log evidences range from {min(estimates):.1f} to "
                f"{max(estimates):.1f}; raise the sampler's particles"
            )
        return Chains(chains.draws, log_evidence, tuple(doubts))


def _log_evidence(island: Population) -> float:
    """By importance sampling from the last mixture, unless that fits too badly.

    The product of tempering's mean weights gathers an error at every stage, so it comes second.
    """
    log_mass, effective = island.moves.importance_sample(2 * len(island.walkers))
    return log_mass if effective >= _FEWEST_EFFECTIVE else island.log_evidence
