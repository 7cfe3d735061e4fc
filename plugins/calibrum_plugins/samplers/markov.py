"""What the Markov chain samplers share: run parallel chains until they converge, or say why not."""

from abc import abstractmethod
from math import ceil
from typing import Protocol

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Array, Chains, LogLikelihood, Prior, Sampler
from calibrum_plugins.population.target import Target

# This is the limit that Vehtari et al. (2021) advise, stricter than that of the verdict.
GOOD_RHAT = 1.01
# Split R-hat falls under 1.01 only once each chain holds about this many effective draws.
_EFFECTIVE_PER_CHAIN = 125
# Heavy tails may raise the effective size up to this many times, to pin a standard deviation.
_MOST_FOR_SPREAD = 10
# R-hat needs several chains to compare. More make larger batches, but each needs its own warm-up.
_FEWEST_CHAINS, _MOST_CHAINS = 8, 256
# Chains that must grow more than this many times are badly tuned, so early on they start again.
_MOST_GROWTH = 4
# Past this share of the budget, chains no longer start again, and their progress is extrapolated.
_EARLY_SHARE = 0.2
# That extrapolation is rough, so chains give up only if they would need this many budgets.
_HOPELESS_BUDGETS = 10
# Chains advance by so many steps at once, so that their proposals can be drawn in one batch.
BLOCK = 32


class RunningChains(Protocol):
    """Parallel chains, and the rule that moves them."""

    doubts: tuple[str, ...]

    def warm_up(self, steps: int) -> None:
        """Move the chains and tune the rule. What they drew before is discarded."""

    def advance(self, steps: int) -> Array:
        """Move the chains. Returns their points after each step, (steps, chain, d)."""


class MarkovSampler(Sampler):
    """Runs chains for as long as the diagnostics ask."""

    ess: int = Field(default=4000, ge=100)
    """Run until every parameter has this effective sample size, and R-hat is under 1.01."""
    max_evaluations: PositiveInt = 10_000_000
    """Give up, with a doubt, on reaching this many likelihood evaluations or on seeing that they
    cannot suffice. The search for starting points counts, but is never cut short."""

    @abstractmethod
    def start(self, target: Target, chains: int, rng: np.random.Generator) -> RunningChains:
        """Find starting points for the chains."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        target = Target.of(prior, log_likelihood)
        count = int(np.clip(self.ess // _EFFECTIVE_PER_CHAIN, _FEWEST_CHAINS, _MOST_CHAINS))
        running = self.start(target, count, rng)
        enough = max(self.ess // count, _EFFECTIVE_PER_CHAIN)
        goal = 2 * enough
        # A proposal outside the prior costs no evaluation, but must not let a run go on for ever.
        searched, steps = target.evaluations, 0
        record = None
        while True:
            left = (
                self.max_evaluations - max(target.evaluations, searched + steps * count)
            ) // count
            if record is None:
                warm_up = max(min(goal // 8, left // 4), 1)
                running.warm_up(warm_up)
                record = _Record(longest=3 * _MOST_FOR_SPREAD * enough)
                steps, left = steps + warm_up, left - warm_up
            steps += record.extend(running, min(goal - record.steps, left))
            chains = Chains(record.draws(), doubts=running.doubts)
            shortfall = self._shortfall(chains)
            wanted = max(shortfall, self._shortfall_of_spread(chains))
            used = max(target.evaluations - searched, steps * count)
            spent = used / max(self.max_evaluations - searched, 1)
            hopeless = spent >= _EARLY_SHARE and spent * shortfall > _HOPELESS_BUDGETS
            if wanted <= 1 or spent >= 1 or hopeless:
                break
            if wanted > _MOST_GROWTH and spent < _EARLY_SHARE:
                goal, record = 3 * goal, None
            else:
                goal = ceil(record.steps * np.clip(1.1 * wanted, 1.25, _MOST_GROWTH))
        if shortfall <= 1:
            return chains
        doubt = (
            f"{chains.shortfall(prior.names)} after {target.evaluations} likelihood evaluations; "
            + self._advice()
        )
        return Chains(chains.draws, doubts=(*chains.doubts, doubt))

    def _advice(self) -> str:
        return "use the 'auto' sampler, or raise the sampler's max_evaluations"

    def _shortfall(self, chains: Chains) -> float:
        """Roughly how many times longer the chains must be."""
        by_rhat = (chains.rhat.max() ** 2 - 1) / (GOOD_RHAT**2 - 1)
        return float(max(self.ess / max(chains.ess.min(), 1), by_rhat))

    def _shortfall_of_spread(self, chains: Chains) -> float:
        """The same, until each variance is about as precise as that of `ess` normal draws."""
        offsets = chains.draws - chains.flat.mean(axis=0)
        variances = np.einsum("cnd,cnd->cd", offsets, offsets) + 1e-300
        error = (variances / variances.mean(axis=0)).var(axis=0, ddof=1).max() / len(variances)
        return float(min(error / 4, _MOST_FOR_SPREAD / max(chains.ess.min(), 1)) * self.ess)


class _Record:
    """The draws of parallel chains, thinned as they grow so that memory stays bounded."""

    def __init__(self, longest: int) -> None:
        self.steps = 0
        self._longest, self._thinning = longest, 1
        self._blocks: list[Array] = []

    def extend(self, running: RunningChains, steps: int) -> int:
        """Take about this many steps. Returns how many were taken."""
        blocks = max(ceil(steps / BLOCK), 1)
        for _ in range(blocks):
            first = -self.steps % self._thinning
            if len(kept := running.advance(BLOCK)[first :: self._thinning]):
                self._blocks.append(kept.copy())
            self.steps += BLOCK
            if self.steps > self._longest * self._thinning:
                self._blocks = [np.concatenate(self._blocks)[::2].copy()]
                self._thinning *= 2
        return blocks * BLOCK

    def draws(self) -> Array:
        return np.ascontiguousarray(np.concatenate(self._blocks).swapaxes(0, 1))
