"""The sampler."""

import emcee
import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Array, Chains, LogLikelihood, Prior, Sampler


class Emcee(Sampler):
    """emcee's affine-invariant ensemble sampler. Each walker is reported as a chain."""

    walkers: int = Field(32, ge=4)
    """The size of the ensemble: at least twice the number of parameters."""
    steps: PositiveInt = 1500
    """The draws kept from each walker."""
    warm_up: PositiveInt = 300
    """The steps that are discarded first."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        def log_posterior(points: Array) -> Array:
            density = prior.log_density(points)
            allowed = density > -np.inf
            if allowed.any():
                density[allowed] += log_likelihood(points[allowed])
            return np.nan_to_num(density, nan=-np.inf, neginf=-np.inf)

        scouts = prior.sample(50 * self.walkers, rng)
        start = scouts[np.argsort(log_posterior(scouts))[-self.walkers :]]
        # emcee has a legacy generator of its own, which must follow from `rng` for a replay.
        seeded = np.random.RandomState(rng.integers(2**32)).get_state()
        ensemble = emcee.EnsembleSampler(*start.shape, log_posterior, vectorize=True)
        ensemble.run_mcmc(emcee.State(start, random_state=seeded), self.warm_up + self.steps)
        return Chains(ensemble.get_chain(discard=self.warm_up).swapaxes(0, 1))
