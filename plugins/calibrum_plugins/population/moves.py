"""Metropolis-Hastings moves that a fitted mixture guides.

Independence and Crank-Nicolson proposals are reversible for the mixture q, so they are accepted on
the importance ratio, target / q.
"""

from dataclasses import dataclass, replace

import numpy as np

from calibrum import Array
from calibrum_plugins.population.coordinates import Coordinates
from calibrum_plugins.population.covariance import regularised
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.target import Target, Walkers

# A short Crank-Nicolson step is a random walk, whose best rate is from 0.234 to 0.44.
_ACCEPTANCE = 0.35
# If independent proposals are accepted less often, one component may not be enough.
_GOOD_INDEPENDENCE_RATE = 0.45
# A random walk along one axis does best with steps of about two standard deviations.
_RANDOM_WALK_STEP = 2.0
# Warps are given up only if a mixture without them is clearly better: by so many nats a point.
_WARP_CREDIT = 0.2
# The standard error of a drift, as `equilibrate` measures it, is 0.4.
_NOTICEABLE_DRIFT = 1.4
# These bound the cost where the moves mix badly.
_MOST_STEPS = 30
_MOST_REFITS = 40


@dataclass
class Moves:
    """Moves walkers under prior * likelihood^power, and tunes itself as it goes.

    Only its own methods change it. For another target, mixture or power, `replace` makes a copy.
    """

    target: Target
    mixture: Mixture
    rng: np.random.Generator
    power: float = 1.0
    independence_rate: float = 1.0
    """The share of the last independent proposals that was accepted."""
    _step: float = 0.7
    """The typical length of a Crank-Nicolson step: near 0 a random walk, at 1 a new draw."""
    _warped: bool = True
    """Whether to try warps. They are given up while several components do better without."""
    _ascent: Array | None = None
    """The direction in which the likelihood rises across the walkers, if there is one."""

    def refit(
        self, walkers: Walkers, weights: Array | None = None, split: bool = False, tails: float = 1
    ) -> Walkers:
        """Fit coordinates and mixture to the walkers, and restate them in those coordinates.

        `split` looks for several components even if one has done well. `tails` is the mixture's.
        """
        distinct = np.unique(walkers.positions[:, 0], return_index=True)[1]
        split = split or len(self.mixture) > 1 or self.independence_rate < _GOOD_INDEPENDENCE_RATE

        def fit(coordinates: Coordinates) -> tuple[Walkers, Mixture]:
            restated = self.target.within(coordinates).restate(walkers)
            return restated, Mixture.fit(restated.positions, weights, split, tails)

        chosen = Coordinates.suited_to(self.target.prior, walkers.points[distinct], self._warped)
        restated, mixture = fit(chosen)
        if chosen.warps and len(mixture) > 1:
            # A warp that runs from one mode to another bends each of them.
            plain = replace(chosen, warps=())
            unbent, rival = fit(plain)
            if _loss(unbent[distinct], rival) < _loss(restated[distinct], mixture) - _WARP_CREDIT:
                chosen, restated, mixture, self._warped = plain, unbent, rival, False
        if len(mixture) == 1:
            self._warped = True
        self.target, self.mixture = self.target.within(chosen), mixture
        self._ascent = _ascent(restated, weights)
        return restated

    def log_ratio(self, walkers: Walkers) -> Array:
        """The log importance ratio, log(target / mixture), (n,)."""
        return walkers.log_density(self.power) - self.mixture.log_density(walkers.positions)

    def importance_sample(self, count: int) -> tuple[float, float]:
        """The log mass of the target by importance sampling, and the effective number of draws."""
        ratios = self.log_ratio(self.target.at(self.mixture.draw(count, self.rng)))
        if ratios.max() == -np.inf:
            return -np.inf, 0.0
        weights = np.exp(ratios - ratios.max())
        return ratios.max() + np.log(weights.mean()), weights.sum() ** 2 / (weights @ weights)

    def independence(self, walkers: Walkers, steps: int = 1) -> tuple[Walkers, Array]:
        """Propose independent draws, for all the steps in one batch.

        Returns the walkers followed by the proposals, and which of those each walker is at after
        each step, (steps, n).
        """
        count = len(walkers)
        pool = walkers.join(self.target.at(self.mixture.draw(steps * count, self.rng)))
        ratios = self.log_ratio(pool).reshape(-1, count)
        current, proposed = ratios[0], ratios[1:]
        thresholds = proposed + self.rng.standard_exponential((steps, count))
        accepted = np.empty((steps, count), dtype=bool)
        for ratio, threshold, taken in zip(proposed, thresholds, accepted, strict=True):
            np.copyto(current, ratio, where=np.greater(threshold, current, out=taken))
        self.independence_rate = float(accepted.mean())
        latest = np.maximum.accumulate(np.where(accepted, np.arange(1, steps + 1)[:, None], 0))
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
        length = np.minimum(self._step * np.exp(0.6 * rng.standard_normal(count)), 1)
        kept = np.sqrt(1 - length**2)
        centres = mixture.centres[chosen]
        noise = (length * np.sqrt(variance))[:, None] * mixture.noise(chosen, rng)
        proposed = self.target.at(centres + kept[:, None] * (walkers.positions - centres) + noise)
        thresholds = self.log_ratio(proposed) + rng.standard_exponential(count)
        accepted = thresholds > walkers.log_density(self.power) - before
        if tune:
            self._step = min(self._step * np.exp(2 * (accepted.mean() - _ACCEPTANCE)), 0.9)
        return walkers.moved(accepted, proposed), np.where(accepted, kept, 1)

    def random_walk(self, walkers: Walkers, direction: Array) -> Walkers:
        """A random-walk step along one direction (d,), which the mixture does not hold back."""
        lengths = _RANDOM_WALK_STEP * self.rng.standard_normal((len(walkers), 1))
        proposed = self.target.at(walkers.positions + lengths * direction)
        slack = self.rng.standard_exponential(len(walkers))
        accepted = proposed.log_density(self.power) + slack > walkers.log_density(self.power)
        return walkers.moved(accepted, proposed)

    def refresh(self, walkers: Walkers, memory: float = 0.25) -> Walkers:
        """Move until the mean correlation with the starting points falls to `memory`.

        The move that did more on its last turn takes two turns in three.
        """
        kept = np.ones(len(walkers))
        crank_nicolson_rate = 0.2
        for turn in range(_MOST_STEPS):
            favoured = self.independence_rate > crank_nicolson_rate
            if turn == 0 or favoured != (turn % 3 == 2):
                pool, (index,) = self.independence(walkers)
                walkers, left = pool[index], index < len(walkers)
            else:
                walkers, left = self.crank_nicolson(walkers, tune=True)
                crank_nicolson_rate = 1 - left.mean()
            kept *= left
            if kept.mean() <= memory:
                break
        return walkers

    def equilibrate(self, walkers: Walkers) -> Walkers:
        """Refresh the walkers, and refit for as long as their likelihoods drift.

        A drift means that the target has mass beyond their edge. With an inferred noise level it
        can lie dozens of standard deviations away, so while they climb the likeliest are favoured.
        """
        count = len(walkers)
        for refits in range(_MOST_REFITS):
            before, walkers = np.sort(walkers.log_likelihood), self.refresh(walkers)
            if self._ascent is not None:
                for _ in range(min(1 + refits, 3)):
                    walkers = self.random_walk(walkers, self._ascent)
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


def _ascent(walkers: Walkers, weights: Array | None) -> Array | None:
    """The regression of position on the likelihood's rank, one standard deviation long.

    Each stage of tempering keeps the tail on that side, so a shortfall there would grow.
    """
    count, dimension = walkers.positions.shape
    ranks = np.searchsorted(np.sort(walkers.log_likelihood), walkers.log_likelihood)
    joint = np.cov(np.column_stack([ranks, walkers.positions]).T, aweights=weights, ddof=0)
    offset = joint[0, 1:] / np.sqrt(joint[0, 0] + 1)
    explained = offset @ np.linalg.solve(regularised(joint[1:, 1:]), offset)
    # By chance alone, the regression explains about d / n of the variance.
    return offset / np.sqrt(explained) if explained > 0.1 + 4 * dimension / count else None
