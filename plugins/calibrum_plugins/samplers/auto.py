"""The default sampler: independent proposals from a fitted mixture, with local moves between."""

import numpy as np

from calibrum import Array
from calibrum_plugins.population.exploration import Population, explore
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.outskirts import outskirts
from calibrum_plugins.population.target import Target, Walkers
from calibrum_plugins.samplers.markov import Kernel, MarkovSampler

# The share of a new fit that rests on the first population, so that no refit forgets a mode.
_FIRST_CLOUD_SHARE = 0.1
_OUTSKIRTS_SHARE = 0.15


class Auto(MarkovSampler):
    """Finds the posterior's modes by tempering and climbing, then samples with a fitted mixture."""

    def start(self, target: Target, chains: int, rng: np.random.Generator) -> Kernel:
        return _Guided(explore(target, rng, persistent=True), chains)

    def _advice(self) -> str:
        return (
            "raise the sampler's max_evaluations, or fix or constrain parameters that the data "
            "cannot tell apart"
        )


class _Guided:
    """Runs of jumps, each followed by a slide. The better the jumps do, the longer the runs."""

    def __init__(self, population: Population, chains: int) -> None:
        self.doubts = population.doubts
        self._cloud, self._moves = population.cloud, population.moves
        self._walkers = population.starts(chains)
        self._jumps = 1
        self._visited: list[Walkers] = []
        self._outskirts: list[Walkers] = []
        if self._moves.several:
            self._cover_tails(population.walkers)

    def warm_up(self, steps: int) -> None:
        if self._visited:
            self._refit()
        moves = self._moves
        pool, index = moves.independence(self._walkers, min(steps, 32))
        self._walkers = pool[index[-1]]
        self._jumps = int(np.clip(200 * moves.jump_rate**2, 1, 32))
        for _ in range(min(steps, 32) // self._jumps):
            self._walkers, _ = moves.crank_nicolson(self._walkers, tune=True)
        self._visited = []

    def advance(self, steps: int) -> Array:
        drawn = []
        for done in range(0, steps, self._jumps):
            pool, index = self._moves.independence(self._walkers, min(self._jumps, steps - done))
            drawn.append(pool.points[index])
            self._walkers, _ = self._moves.crank_nicolson(pool[index[-1]])
        self._visited.append(pool[index[::4].ravel()])
        if len(self._visited) * len(self._visited[-1]) > 8 * len(self._cloud):
            del self._visited[::2]
        return np.concatenate(drawn)

    def _refit(self) -> None:
        visited = self._walkers.join(*self._visited)
        sizes = [len(visited), len(self._cloud)]
        share = min(_FIRST_CLOUD_SHARE * len(self._cloud) * 8 / len(visited), 0.8)
        weights = np.repeat(np.array([1 - share, share]) / sizes, sizes)
        self._moves.several = True
        self._moves.tails *= 2
        visited = self._moves.refit(visited.join(self._cloud), weights)[: len(visited)]
        self._walkers = visited[: len(self._walkers)]
        self._cover_tails(visited[self._moves.rng.permutation(len(visited))[: len(self._cloud)]])

    def _cover_tails(self, typical: Walkers) -> None:
        moves = self._moves
        self._outskirts = [*self._outskirts[-1:], outskirts(moves, typical)]
        outer = moves.target.restate(Walkers.join(*self._outskirts))
        moves.mixture = moves.mixture.blended(Mixture.fit(outer.positions), _OUTSKIRTS_SHARE)
