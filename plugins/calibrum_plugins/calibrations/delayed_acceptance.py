"""Chains that an emulator steers and the solver corrects, so that they are exact for the solver.

Christen and Fox (2005), Journal of Computational and Graphical Statistics 14, 795-810, with a
whole subchain as the first stage.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from calibrum import (
    FEWEST_EFFECTIVE_DRAWS,
    Array,
    Chains,
    LogLikelihood,
    Posterior,
    Problem,
)
from calibrum_plugins.calibrations.budgeted import Budgeted
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.refinement import Refinement
from calibrum_plugins.calibrations.emulation.rounds import Round
from calibrum_plugins.population.exploration import explore
from calibrum_plugins.population.target import Target, Walkers

_CHAINS = 8
"""Enough for R-hat to tell chains apart, and about as many as a laptop has cores."""
_FEWEST_DRAWS = 8
"""Shorter chains cannot be split and judged."""
_SUBCHAIN_ROUNDS = 3
"""Moves on the emulator are free, and a few rounds leave little memory of the start."""
_EMULATOR_RUNS, _EMULATOR_RUNS_PER_INPUT, _EMULATOR_ROUNDS = 100, 30, 10
"""The emulator gets several times what a smooth model needs; more would starve the chains."""
_FLATTENING = 0.15
"""Over sqrt(d), so that the log ratio of solver to guide scatters by about 0.1 for any d."""
# Where the solver is only expected to fail, the chains must still be able to find out.
_LOG_CHANCE_OF_WORKING = np.log(0.05)
_RAISE_BUDGET = "Raise `budget` and run again; the work continues."


class DelayedAcceptance(Budgeted):
    """Exact for the solver: an emulator proposes, and one solver run accepts or rejects.

    Each step runs the solver once for every chain, in parallel. There are `batch` chains, or 8.
    """

    ess: int = Field(default=1000, ge=FEWEST_EFFECTIVE_DRAWS)
    """Stop at this effective sample size. Each effective draw costs at least one solver run."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        # Neither `budget`, `ess` nor inherited runs steer the emulator, so a longer study retraces
        # the same chains, which the journal answers, and then extends them.
        refinement = self.refinement(
            problem if problem.spent else replace(problem, known=None), rng
        )
        ledger = refinement.ledger
        most = len(ledger) + ledger.left
        allowance = max(
            _EMULATOR_RUNS + _EMULATOR_RUNS_PER_INPUT * problem.inputs.dimension,
            _EMULATOR_ROUNDS * (self.batch or 0),
        )
        ledger.left = min(allowance, most - len(ledger))
        emulated = refinement.posterior(self.sampler)
        ledger.left = min(allowance, most - len(ledger))
        current, doubts = _explored(refinement)

        walk = _Corrected(current, ledger, max(self.batch or _CHAINS, 2), rng)
        chains = walk.run(self.ess, most - len(ledger))
        if chains is None:
            lacking = f"The budget of {self.budget:,} solver runs left no room for chains."
            return replace(emulated, doubts=(f"{lacking} {_RAISE_BUDGET}",))
        if not chains.converged():
            lacking = f"The budget of {self.budget:,} solver runs ran out, and "
            lacking += f"{chains.shortfall(problem.prior.names)}. {_RAISE_BUDGET}"
            chains = replace(chains, doubts=(*chains.doubts, lacking))
        return Posterior(
            chains,
            exact=True,
            surrogate=current.emulator.surrogate,
            doubts=doubts,
            details={
                "budget": self.budget,
                "emulator_runs": len(ledger),
                "acceptance": np.diff(chains.draws, axis=1).any(axis=2).mean(),
            },
        )


def _explored(refinement: Refinement) -> tuple[Round, tuple[str, ...]]:
    """The last round, and a doubt if it may lack a mode: the one error that chains cannot mend."""
    current = refinement.latest
    assert current is not None
    while current.need is not None and (need := current.exploration()) is not None:
        if not refinement.ledger.left:
            return current, (
                f"The chains may have missed a mode: {need.lacking}. Narrow the priors, or use "
                'kind = "adaptive", which can spend its whole budget on the search.',
            )
        refinement.spend(current, need)
        current = refinement.fit()
    return current, ()


class _Corrected:
    """Parallel chains. A move that is reversible for the guide is accepted on solver / guide."""

    def __init__(
        self, current: Round, ledger: Ledger, count: int, rng: np.random.Generator
    ) -> None:
        self._problem, self._rng, self._count = ledger.problem, rng, count
        self._likelihood = current.emulator.frame.likelihood
        guide = explore(
            Target.of(ledger.problem.prior, _guide(current, ledger)), rng, persistent=True
        )
        self._moves, self._doubts = guide.moves, guide.doubts
        self._walkers = guide.starts(count)
        self._log_ratio = np.full(count, -np.inf)
        """log(solver / guide) where each chain is; minus infinity until one of its runs works."""

    def run(self, ess: int, runs: int) -> Chains | None:
        """Step until the effective size or the last of the runs. None if that is far too soon."""
        drawn: list[Array] = []
        due = _FEWEST_DRAWS + 1
        while runs >= self._count:
            runs -= self._step()
            if np.isfinite(self._log_ratio).all():
                drawn.append(self._walkers.points)
            if len(drawn) == due:
                due += 1 + due // 100
                if (chains := self._chains(drawn)).converged(ess):
                    return chains
                self._problem.progress(
                    f"correcting with the solver: {chains.ess.min():.0f} of {ess} effective draws"
                )
        return self._chains(drawn) if len(drawn) > _FEWEST_DRAWS else None

    def _chains(self, drawn: list[Array]) -> Chains:
        # The chains start from the guide's posterior, so a short warm-up is enough.
        return Chains(np.stack(drawn[1 + len(drawn) // 20 :], axis=1), doubts=self._doubts)

    def _step(self) -> int:
        """Move every chain once. Returns the runs that this cost, and at least 1."""
        proposed = self._subchain(self._walkers)
        moved = (proposed.points != self._walkers.points).any(axis=1)
        log_ratio = np.full(self._count, np.nan)
        if len(points := proposed.points[moved]):
            predicted = self._problem.evaluate(self._problem.inputs_of(points))
            log_ratio[moved] = self._likelihood(predicted, points) - proposed.log_likelihood[moved]
        accepted = log_ratio + self._rng.standard_exponential(self._count) > self._log_ratio
        self._walkers = self._walkers.moved(accepted, proposed)
        self._log_ratio[accepted] = log_ratio[accepted]
        return max(len(points), 1)

    def _subchain(self, walkers: Walkers) -> Walkers:
        """Two kinds of move, in an order that reads the same backward and so is reversible."""
        for turn in range(_SUBCHAIN_ROUNDS + 1):
            if turn:
                walkers, _ = self._moves.crank_nicolson(walkers)
            pool, index = self._moves.independence(walkers, 4)
            walkers = pool[index[-1]]
        return walkers


def _guide(current: Round, ledger: Ledger) -> LogLikelihood:
    """The emulated likelihood, a little flatter so that its tails cover the solver's."""
    power = 1 - _FLATTENING / np.sqrt(ledger.problem.prior.dimension)
    penalty = current.where_it_works(lambda points: np.zeros(len(points)))

    def log_likelihood(points: Array) -> Array:
        emulated = power * current.emulator.log_likelihood(points)
        return emulated + np.maximum(penalty(points), _LOG_CHANCE_OF_WORKING)

    return log_likelihood
