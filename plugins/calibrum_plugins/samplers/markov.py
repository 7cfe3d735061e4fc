"""What the Markov chain samplers share: run parallel chains until they converge, or say why not."""

from abc import abstractmethod
from math import ceil
from typing import Protocol

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Array, Chains, LogLikelihood, Prior, Sampler
from calibrum_plugins.population.target import Target

GOOD_RHAT = 1.01
# Split R-hat falls under 1.01 only once each chain holds about this many effective draws.
_EFFECTIVE_PER_CHAIN = 125
# Heavy tails may raise the effective size up to this many times, to pin a standard deviation.
_MOST_FOR_SPREAD = 10
_BLOCK = 32


class Kernel(Protocol):
    """Parallel chains, and the rule that moves them."""

    doubts: tuple[str, ...]

    def warm_up(self, steps: int) -> None:
        """Move the chains and tune the rule. What they drew before is discarded."""

    def advance(self, steps: int) -> Array:
        """Move the chains. Returns their points after each step, (steps, chain, d)."""


class MarkovSampler(Sampler):
    """Runs a kernel for as long as the diagnostics ask."""

    ess: int = Field(default=4000, ge=100)
    """Run until every parameter has this effective sample size, and R-hat is under 1.01."""
    max_evaluations: PositiveInt = 10_000_000
    """Give up, with a doubt, on reaching this many likelihood evaluations or on seeing that they
    cannot suffice. The search for starting points counts, but is never cut short."""

    @abstractmethod
    def start(self, target: Target, chains: int, rng: np.random.Generator) -> Kernel:
        """Find starting points for the chains."""

    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        target = Target.of(prior, log_likelihood)
        count = int(np.clip(self.ess // _EFFECTIVE_PER_CHAIN, 8, 256))
        kernel = self.start(target, count, rng)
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
                kernel.warm_up(warm_up)
                record = _Record(longest=3 * _MOST_FOR_SPREAD * enough)
                steps, left = steps + warm_up, left - warm_up
            steps += record.extend(kernel, min(goal - record.steps, left))
            chains = Chains(record.draws(), doubts=kernel.doubts)
            shortfall = self._shortfall(chains)
            wanted = max(shortfall, self._shortfall_of_spread(chains))
            used = max(target.evaluations - searched, steps * count)
            spent = used / max(self.max_evaluations - searched, 1)
            hopeless = spent >= 0.2 and spent * shortfall > 10
            if wanted <= 1 or spent >= 1 or hopeless:
                break
            if wanted > 4 and spent < 0.2:
                goal, record = 3 * goal, None
            else:
                goal = ceil(record.steps * np.clip(1.1 * wanted, 1.25, 4))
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
        self._longest, self._stride = longest, 1
        self._blocks: list[Array] = []

    def extend(self, kernel: Kernel, steps: int) -> int:
        """Take about this many steps. Returns how many were taken."""
        blocks = max(ceil(steps / _BLOCK), 1)
        for _ in range(blocks):
            first = -self.steps % self._stride
            if len(kept := kernel.advance(_BLOCK)[first :: self._stride]):
                self._blocks.append(kept.copy())
            self.steps += _BLOCK
            if self.steps > self._longest * self._stride:
                self._blocks = [np.concatenate(self._blocks)[::2].copy()]
                self._stride *= 2
        return blocks * _BLOCK

    def draws(self) -> Array:
        return np.ascontiguousarray(np.concatenate(self._blocks).swapaxes(0, 1))
