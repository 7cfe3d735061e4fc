"""Two Metropolis-Hastings moves that a fitted mixture guides.

Both proposals are reversible for the mixture q, so both accept on the ratio of target / q.
"""

import numpy as np

from calibrum import Array
from calibrum_plugins.samplers.mixture import Mixture
from calibrum_plugins.samplers.target import Target, Walkers

_SLIDE_ACCEPTANCE = 0.35


class Moves:
    """Moves walkers under prior * likelihood^power, and keeps track of how well that goes."""

    def __init__(
        self, target: Target, mixture: Mixture, rng: np.random.Generator, power: float = 1.0
    ) -> None:
        self.target, self.mixture, self.rng, self.power = target, mixture, rng, power
        self.step = 0.7
        """The typical length of a slide: near 0 a random walk, at 1 a new draw of the component."""
        self.jump_rate = 1.0
        """The share of the last jumps that was accepted."""

    def jump(self, walkers: Walkers, steps: int = 1) -> tuple[Walkers, Array]:
        """Propose independent draws, for all the steps in one batch.

        Returns the walkers followed by the proposals, and which of those each walker is at after
        each step, (steps, n).
        """
        count = len(walkers)
        pool = walkers.join(self.target.at(self.mixture.draw(steps * count, self.rng)))
        excess = pool.log_density(self.power) - self.mixture.log_density(pool.positions)
        held, *offers = excess.reshape(-1, count)
        bids = excess[count:].reshape(-1, count) + self.rng.standard_exponential((steps, count))
        accepted = np.empty((steps, count), dtype=bool)
        for offer, bid, taken in zip(offers, bids, accepted, strict=True):
            np.copyto(held, offer, where=np.greater(bid, held, out=taken))
        self.jump_rate = float(accepted.mean())
        latest = np.maximum.accumulate(accepted * np.arange(1, steps + 1)[:, None], axis=0)
        return pool, latest * count + np.arange(count)

    def slide(self, walkers: Walkers, tune: bool = False) -> tuple[Walkers, Array]:
        """Take a Crank-Nicolson step within a component, picked by its share of the density.

        Lengths vary from walker to walker, for places that the mixture fits badly. Returns the
        walkers, and the correlation (n,) that each keeps with where it was.
        """
        mixture, rng = self.mixture, self.rng
        count, dimension = walkers.positions.shape
        before, shares, distances = mixture.assess(walkers.positions)
        chosen = (np.cumsum(shares[:-1], axis=0) < rng.random(count)).sum(axis=0)
        distance = distances[chosen, np.arange(count)]
        variance = (mixture.freedom + distance) / rng.chisquare(mixture.freedom + dimension, count)
        length = np.minimum(self.step * np.exp(0.6 * rng.standard_normal(count)), 1)
        kept = np.sqrt(1 - length**2)
        centres = mixture.centres[chosen]
        noise = (length * np.sqrt(variance))[:, None] * mixture.noise(chosen, rng)
        proposed = self.target.at(centres + kept[:, None] * (walkers.positions - centres) + noise)
        bids = proposed.log_density(self.power) - mixture.log_density(proposed.positions)
        accepted = bids + rng.standard_exponential(count) > walkers.log_density(self.power) - before
        if tune:
            self.step = min(self.step * np.exp(2 * (accepted.mean() - _SLIDE_ACCEPTANCE)), 0.9)
        return walkers.moved(accepted, proposed), np.where(accepted, kept, 1)

    def refresh(self, walkers: Walkers, memory: float, most_steps: int) -> Walkers:
        """Move until the mean correlation with the starting points falls to `memory`.

        The move that did more on its last turn takes two turns in three.
        """
        kept = np.ones(len(walkers))
        slide_rate = 0.2
        for turn in range(most_steps):
            favoured = self.jump_rate > slide_rate
            if turn == 0 or favoured != (turn % 3 == 2):
                pool, (index,) = self.jump(walkers)
                walkers, left = pool[index], index < len(walkers)
            else:
                walkers, left = self.slide(walkers, tune=True)
                slide_rate = 1 - left.mean()
            kept *= left
            if kept.mean() <= memory:
                break
        return walkers
