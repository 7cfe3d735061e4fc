"""Metropolis-Hastings moves that a fitted mixture guides.

Jumps and slides are reversible for the mixture q, so they accept on the ratio of target / q.
"""

from dataclasses import dataclass, replace

import numpy as np

from calibrum import Array
from calibrum_plugins.population.clustering import regular
from calibrum_plugins.population.coordinates import Coordinates
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.target import Target, Walkers

_SLIDE_ACCEPTANCE = 0.35
_GOOD_JUMP_RATE = 0.45
_STRIDE = 2.0
# The standard error of a drift, as `settle` measures it, is 0.4.
_NOTICEABLE_DRIFT = 1.4
_MOST_STEPS = 30
_MOST_REFITS = 40


@dataclass
class Moves:
    """Moves walkers under prior * likelihood^power, and keeps track of how well that goes."""

    target: Target
    mixture: Mixture
    rng: np.random.Generator
    power: float = 1.0
    step: float = 0.7
    """The typical length of a slide: near 0 a random walk, at 1 a new draw of the component."""
    jump_rate: float = 1.0
    """The share of the last jumps that was accepted."""
    several: bool = False
    """Whether the walkers need more than one component."""
    apart: bool = False
    """Whether those are better off with no warp."""
    uphill: Array | None = None
    """The direction in which the likelihood rises across the walkers, if there is one."""
    tails: float = 1.0
    """How much heavier than usual the mixture's tails are."""

    def refit(self, walkers: Walkers, weights: Array | None = None) -> Walkers:
        """Fit coordinates and mixture to the walkers, and restate them in those coordinates."""
        distinct = np.unique(walkers.positions[:, 0], return_index=True)[1]
        split = self.several or self.jump_rate < _GOOD_JUMP_RATE

        def fit(coordinates: Coordinates) -> tuple[Target, Walkers, Mixture]:
            target = self.target.within(coordinates)
            restated = target.restate(walkers)
            return target, restated, Mixture.fit(restated.positions, weights, split, self.tails)

        chosen = Coordinates.suited_to(self.target.prior, walkers.points[distinct], not self.apart)
        fits = [fit(chosen)]
        if chosen.warps and len(fits[0][2].weights) > 1:
            # A warp that runs from one mode to another bends each of them.
            fits.append(fit(replace(chosen, warps=())))
            warped, plain = (_loss(w[distinct], q) for _, w, q in fits)
            self.apart = plain < warped - 0.2
        self.target, restated, self.mixture = fits[-1 if self.apart else 0]
        self.several = len(self.mixture.weights) > 1
        self.apart &= self.several
        self.uphill = _uphill(restated, weights)
        return restated

    def excess(self, walkers: Walkers) -> Array:
        """log(target / mixture), (n,)."""
        return walkers.log_density(self.power) - self.mixture.log_density(walkers.positions)

    def weigh(self, count: int) -> tuple[float, float]:
        """The log mass of the target by importance sampling, and the effective number of draws."""
        excess = self.excess(self.target.at(self.mixture.draw(count, self.rng)))
        if excess.max() == -np.inf:
            return -np.inf, 0.0
        weights = np.exp(excess - excess.max())
        return excess.max() + np.log(weights.mean()), weights.sum() ** 2 / (weights @ weights)

    def independence(self, walkers: Walkers, steps: int = 1) -> tuple[Walkers, Array]:
        """Propose independent draws, for all the steps in one batch.

        Returns the walkers followed by the proposals, and which of those each walker is at after
        each step, (steps, n).
        """
        count = len(walkers)
        pool = walkers.join(self.target.at(self.mixture.draw(steps * count, self.rng)))
        excess = self.excess(pool)
        held, *offers = excess.reshape(-1, count)
        bids = excess[count:].reshape(-1, count) + self.rng.standard_exponential((steps, count))
        accepted = np.empty((steps, count), dtype=bool)
        for offer, bid, taken in zip(offers, bids, accepted, strict=True):
            np.copyto(held, offer, where=np.greater(bid, held, out=taken))
        self.jump_rate = float(accepted.mean())
        latest = np.maximum.accumulate(accepted * np.arange(1, steps + 1)[:, None], axis=0)
        return pool, latest * count + np.arange(count)

    def crank_nicolson(self, walkers: Walkers, tune: bool = False) -> tuple[Walkers, Array]:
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
        bids = self.excess(proposed) + rng.standard_exponential(count)
        accepted = bids > walkers.log_density(self.power) - before
        if tune:
            self.step = min(self.step * np.exp(2 * (accepted.mean() - _SLIDE_ACCEPTANCE)), 0.9)
        return walkers.moved(accepted, proposed), np.where(accepted, kept, 1)

    def random_walk(self, walkers: Walkers, direction: Array) -> Walkers:
        """A random-walk step along one direction (d,), which the mixture does not hold back."""
        lengths = _STRIDE * self.rng.standard_normal((len(walkers), 1))
        proposed = self.target.at(walkers.positions + lengths * direction)
        bids = proposed.log_density(self.power) + self.rng.standard_exponential(len(walkers))
        return walkers.moved(bids > walkers.log_density(self.power), proposed)

    def refresh(self, walkers: Walkers, memory: float = 0.25) -> Walkers:
        """Move until the mean correlation with the starting points falls to `memory`.

        The move that did more on its last turn takes two turns in three.
        """
        kept = np.ones(len(walkers))
        slide_rate = 0.2
        for turn in range(_MOST_STEPS):
            favoured = self.jump_rate > slide_rate
            if turn == 0 or favoured != (turn % 3 == 2):
                pool, (index,) = self.independence(walkers)
                walkers, left = pool[index], index < len(walkers)
            else:
                walkers, left = self.crank_nicolson(walkers, tune=True)
                slide_rate = 1 - left.mean()
            kept *= left
            if kept.mean() <= memory:
                break
        return walkers

    def settle(self, walkers: Walkers) -> Walkers:
        """Refresh the walkers, and refit for as long as their likelihoods drift.

        A drift means that the target has mass beyond their edge. With an inferred noise level it
        can lie dozens of standard deviations away, so while they climb the leaders are favoured.
        """
        count = len(walkers)
        for refits in range(_MOST_REFITS):
            before, walkers = np.sort(walkers.log_likelihood), self.refresh(walkers)
            if self.uphill is not None:
                for _ in range(min(1 + refits, 3)):
                    walkers = self.random_walk(walkers, self.uphill)
            after = np.sort(walkers.log_likelihood)
            ranks = np.searchsorted(before, after) + np.searchsorted(before, after, side="right")
            drift = (ranks.mean() / (2 * count) - 0.5) * np.sqrt(count)
            if abs(drift) < _NOTICEABLE_DRIFT:
                break
            walkers = self.refit(walkers)
            if refits and drift > 2 * _NOTICEABLE_DRIFT:
                walkers = walkers[
                    resample(np.searchsorted(after, walkers.log_likelihood) + 1.0, count, self.rng)
                ]
        return walkers


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Systematic resampling: `count` indices, in order, in proportion to the weights."""
    levels = (np.arange(count) + rng.random()) / count * weights.sum()
    return np.searchsorted(np.cumsum(weights)[:-1], levels, side="right")


def _loss(walkers: Walkers, mixture: Mixture) -> float:
    """How badly a mixture would fit new walkers, up to a constant, by Akaike's correction."""
    components, dimension = mixture.centres.shape
    optimism = components * (dimension + 1) * (dimension + 2) / 2 / len(walkers)
    return float(np.mean(walkers.log_prior - mixture.log_density(walkers.positions)) + optimism)


def _uphill(walkers: Walkers, weights: Array | None) -> Array | None:
    """The regression of position on the likelihood's rank, one standard deviation long.

    Each stage of tempering keeps the tail on that side, so a shortfall there would grow.
    """
    count, dimension = walkers.positions.shape
    ranks = np.searchsorted(np.sort(walkers.log_likelihood), walkers.log_likelihood)
    joint = np.cov(np.column_stack([ranks, walkers.positions]).T, aweights=weights, ddof=0)
    offset = joint[0, 1:] / np.sqrt(joint[0, 0] + 1)
    explained = offset @ np.linalg.solve(regular(joint[1:, 1:]), offset)
    return offset / np.sqrt(explained) if explained > 0.1 + 4 * dimension / count else None
