"""Carry a population from the prior to the posterior, through prior * likelihood^power.

Del Moral, Doucet and Jasra (2006), Journal of the Royal Statistical Society B 68, 411-436.
"""

from dataclasses import dataclass

import numpy as np

from calibrum import Array
from calibrum_plugins.samplers.mixture import Mixture
from calibrum_plugins.samplers.moves import Moves
from calibrum_plugins.samplers.target import Target, Walkers

_SURVIVING_SHARE = 0.5
_MEMORY = 0.25
_MOST_STEPS = 30
_MOST_STAGES = 1000
_GOOD_JUMP_RATE = 0.45


@dataclass(frozen=True)
class Population:
    """Equally weighted walkers at the posterior. Those with a common ancestor are neighbours."""

    walkers: Walkers
    moves: Moves
    log_evidence: float
    doubts: tuple[str, ...]


def temper(target: Target, count: int, rng: np.random.Generator) -> Population:
    """Raise the power from 0 to 1 in stages, each of which reweights, resamples and moves."""
    drawn = target.from_prior(count, rng)
    walkers = drawn[np.isfinite(drawn.log_likelihood)]
    log_evidence = np.log(len(walkers) / len(drawn))
    moves = Moves(target, Mixture.fit(drawn.positions, split=False), rng, power=0.0)
    for _ in range(_MOST_STAGES):
        rise = _rise(walkers.log_likelihood, 1 - moves.power)
        moves.power = 1.0 if rise == 1 - moves.power else moves.power + rise
        best = walkers.log_likelihood.max()
        weights = np.exp(rise * (walkers.log_likelihood - best))
        log_evidence += rise * best + np.log(weights.mean())
        weights /= weights.sum()
        walkers = target.adapt_to(walkers)
        split = moves.jump_rate < _GOOD_JUMP_RATE or len(moves.mixture.weights) > 1
        moves.mixture = Mixture.fit(walkers.positions, weights, split)
        walkers = moves.refresh(walkers[resample(weights, count, rng)], _MEMORY, _MOST_STEPS)
        if moves.power == 1:
            return Population(walkers, moves, float(log_evidence), ())
    doubt = f"tempering did not reach the posterior in {_MOST_STAGES} stages; narrow the priors"
    moves.power = 1.0
    return Population(walkers, moves, float(log_evidence), (doubt,))


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Systematic resampling: `count` indices, in order, in proportion to the weights."""
    levels = (np.arange(count) + rng.random()) / count * weights.sum()
    return np.searchsorted(np.cumsum(weights)[:-1], levels, side="right")


def _rise(log_likelihood: Array, most: float) -> float:
    """The rise in power, up to `most`, whose weights leave the surviving share effective."""
    shortfall = log_likelihood - log_likelihood.max()

    def bearable(rise: float) -> bool:
        weights = np.exp(rise * shortfall)
        return bool(weights.sum() ** 2 >= _SURVIVING_SHARE * len(weights) * (weights @ weights))

    if bearable(most):
        return most
    low, high = np.log(0.1) - np.log(-shortfall.min()), np.log(most)
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (middle, high) if bearable(np.exp(middle)) else (low, middle)
    return float(np.exp(low))
