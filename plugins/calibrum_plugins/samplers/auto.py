"""The default sampler: independent proposals from a fitted mixture, with local moves between."""

from dataclasses import replace

import numpy as np

from calibrum import Array
from calibrum_plugins.population.exploration import Population, explore
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.tails import tail_walkers
from calibrum_plugins.population.target import Target, Walkers
from calibrum_plugins.samplers.markov import BLOCK, MarkovSampler, RunningChains

# A refit uses the chains' history, thinned to so many times the first population to bound its cost.
_HISTORY_SIZE = 8
# The first population keeps a share, larger for a short history, so that no refit forgets a mode.
_FIRST_SHARE, _MOST_FIRST_SHARE = 0.1, 0.8
# This share of the proposals goes to the tails, which a fit to typical walkers leaves too thin.
_TAIL_SHARE = 0.15
# Independence moves run in batches of this times their squared acceptance rate: a block from 40%.
_RUN_PER_SQUARED_RATE = 200


class Auto(MarkovSampler):
    """Finds the posterior's modes by tempering and climbing, then samples with a fitted mixture."""

    def start(self, target: Target, chains: int, rng: np.random.Generator) -> RunningChains:
        return _Guided(explore(target, rng, persistent=True), chains)

    def _advice(self) -> str:
        return (
            "raise the sampler's max_evaluations, or fix or constrain parameters that the data "
            "cannot tell apart"
        )


class _Guided:
    """Runs of independence moves, each followed by a Crank-Nicolson step.

    The better the mixture fits, the longer the runs. Each new warm-up refits it with heavier tails.
    """

    def __init__(self, population: Population, chains: int) -> None:
        self.doubts = population.doubts
        self._first, self._moves = population.every_mode, population.moves
        self._walkers = population.starts(chains)
        self._run, self._tails = 1, 1.0
        self._visited: list[Walkers] = []
        self._in_tails: list[Walkers] = []
        if len(self._moves.mixture) > 1:
            self._cover_tails(population.walkers)

    def warm_up(self, steps: int) -> None:
        if self._visited:
            self._refit()
        moves, steps = self._moves, min(steps, BLOCK)
        pool, index = moves.independence(self._walkers, steps)
        self._walkers = pool[index[-1]]
        self._run = int(np.clip(_RUN_PER_SQUARED_RATE * moves.independence_rate**2, 1, BLOCK))
        for _ in range(steps // self._run):
            self._walkers, _ = moves.crank_nicolson(self._walkers, tune=True)
        self._visited = []

    def advance(self, steps: int) -> Array:
        drawn = []
        for done in range(0, steps, self._run):
            pool, index = self._moves.independence(self._walkers, min(self._run, steps - done))
            drawn.append(pool.points[index])
            self._walkers, _ = self._moves.crank_nicolson(pool[index[-1]])
        self._visited.append(pool[index[::4].ravel()])
        if len(self._visited) * len(self._visited[-1]) > _HISTORY_SIZE * len(self._first):
            del self._visited[::2]
        return np.concatenate(drawn)

    def _refit(self) -> None:
        moves, first = self._moves, self._first
        visited = self._walkers.join(*self._visited)
        sizes = [len(visited), len(first)]
        share = min(_FIRST_SHARE * len(first) * _HISTORY_SIZE / len(visited), _MOST_FIRST_SHARE)
        weights = np.repeat(np.array([1 - share, share]) / sizes, sizes)
        self._tails *= 2
        both = moves.refit(visited.join(first), weights, split=True, tails=self._tails)
        self._walkers = both[: len(self._walkers)]
        self._cover_tails(both[moves.rng.permutation(len(visited))[: len(first)]])

    def _cover_tails(self, typical: Walkers) -> None:
        moves = self._moves
        self._in_tails = [*self._in_tails[-1:], tail_walkers(moves, typical, self._tails)]
        outer = Mixture.fit(moves.target.restate(Walkers.join(*self._in_tails)).positions)
        self._moves = replace(moves, mixture=moves.mixture.blended(outer, _TAIL_SHARE))
