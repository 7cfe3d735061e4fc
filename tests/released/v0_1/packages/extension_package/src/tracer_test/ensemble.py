"""The sampler."""

import emcee
import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Chains, LogLikelihood, LogPosterior, Prior, Sampler


class Emcee(Sampler):
    """emcee's ensemble sampler, with differential evolution. Each walker is one chain."""

    walkers: int = Field(default=32, ge=4)
    """The size of the ensemble: at least twice the number of parameters."""
    steps: PositiveInt = 1500
    """The draws kept from each walker."""
    warm_up: PositiveInt = 200
    """The steps that are discarded first."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        log_posterior = LogPosterior(prior, log_likelihood)
        start = log_posterior.starts(self.walkers, rng)
        # emcee has a legacy generator of its own, which must follow from `rng` for a replay.
        seeded = np.random.RandomState(rng.integers(2**32)).get_state()
        moves = [(emcee.moves.DEMove(), 0.9), (emcee.moves.DEMove(gamma0=1), 0.1)]
        ensemble = emcee.EnsembleSampler(*start.shape, log_posterior, moves=moves, vectorize=True)
        ensemble.run_mcmc(emcee.State(start, random_state=seeded), self.warm_up + self.steps)
        return Chains(ensemble.get_chain(discard=self.warm_up).swapaxes(0, 1))
