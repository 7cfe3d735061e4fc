"""The default sampler."""

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Chains, LogLikelihood, Prior, Sampler
from calibrum_plugins.samplers.target import Target
from calibrum_plugins.samplers.tempering import temper


class Auto(Sampler):
    """Tempering finds the posterior, and chains guided by a fitted mixture sample it."""

    ess: int = Field(4000, ge=100)
    """Run until every parameter has this effective sample size, and R-hat is under 1.01."""
    max_evaluations: PositiveInt = 5_000_000
    """Stop after about this many likelihood evaluations, and report that it did not converge."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        target = Target(prior, log_likelihood)
        population = temper(target, max(1000, 40 * prior.dimension), rng)
        moves = population.moves
        walkers = population.walkers[rng.permutation(len(population.walkers))[:32]]
        blocks = []
        while True:
            for _ in range(max(20, len(blocks) // 2)):
                pool, index = moves.jump(walkers, 8)
                blocks.append(pool.points[index.T])
                walkers, _ = moves.slide(pool[index[-1]])
            chains = Chains(np.concatenate(blocks, axis=1), doubts=population.doubts)
            if chains.ess.min() >= self.ess and chains.rhat.max() < 1.01:
                return chains
            if target.evaluations > self.max_evaluations:
                return Chains(chains.draws, doubts=("the chains did not converge",))
