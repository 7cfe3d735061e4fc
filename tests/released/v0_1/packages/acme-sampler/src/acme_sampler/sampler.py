"""A sampler: it draws from prior times likelihood, with no randomness but `rng`."""

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Chains, LogLikelihood, LogPosterior, Prior, Sampler


class DifferentialEvolution(Sampler):
    """Metropolis chains that step along the difference between two other chains."""

    chains: int = Field(default=32, ge=4)
    """How many chains run side by side. Use at least four for each parameter."""
    steps: PositiveInt = 1500
    """The draws kept from each chain, after as many steps of warm-up."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        log_posterior = LogPosterior(prior, log_likelihood)
        points = log_posterior.starts(self.chains, rng)
        densities = log_posterior(points)
        halves = np.array_split(np.arange(self.chains), 2)
        draws = []
        for step in range(2 * self.steps):
            # A step of the whole difference can jump from one mode to another.
            size = 1 if step % 10 == 0 else rng.uniform(0.5, 2.5) / np.sqrt(prior.dimension + 1)
            for moving, resting in (halves, halves[::-1]):
                first, second = points[rng.choice(resting, (2, len(moving)))]
                proposed = points[moving] + size * (first - second)
                found = log_posterior(proposed)
                accepted = found + rng.exponential(size=len(moving)) > densities[moving]
                points[moving[accepted]] = proposed[accepted]
                densities[moving[accepted]] = found[accepted]
            draws.append(points.copy())
        return Chains(np.stack(draws[self.steps :], axis=1))
