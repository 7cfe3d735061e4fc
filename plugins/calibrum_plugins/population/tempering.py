"""Carry a population from the prior to the posterior, through prior * likelihood^power.

Del Moral, Doucet and Jasra (2006), Journal of the Royal Statistical Society B 68, 411-436.
"""

from dataclasses import replace

import numpy as np

from calibrum import Array, CalibrumError
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.moves import Moves, resample
from calibrum_plugins.population.target import Target, Walkers

# The weights of each stage leave this share of the walkers effective, the usual choice.
_EFFECTIVE_SHARE = 0.5
# An unbounded likelihood would need stages without end.
_MOST_STAGES = 1000


def temper(
    target: Target, drawn: Walkers, count: int, rng: np.random.Generator
) -> tuple[Walkers, Moves, float]:
    """Raise the power from 0 to 1 in stages, each of which reweights, resamples and moves.

    `drawn` comes from the prior. Returns `count` walkers, their moves and the log evidence.
    """
    walkers = drawn[np.isfinite(drawn.log_likelihood)]
    log_evidence = np.log(len(walkers) / len(drawn))
    moves = Moves(target, Mixture.fit(drawn.positions, split=False), rng, power=0.0)
    for _ in range(_MOST_STAGES):
        rise = _rise(walkers.log_likelihood, 1 - moves.power)
        moves = replace(moves, power=1.0 if rise == 1 - moves.power else moves.power + rise)
        best = walkers.log_likelihood.max()
        weights = np.exp(rise * (walkers.log_likelihood - best))
        log_evidence += rise * best + np.log(weights.mean())
        walkers = moves.refit(walkers, weights / weights.sum())
        walkers = moves.equilibrate(walkers[resample(weights, count, rng)])
        if moves.power == 1:
            return walkers, moves, float(log_evidence)
    raise CalibrumError(
        f"tempering did not reach the posterior in {_MOST_STAGES} stages; check that the "
        "likelihood is bounded, or narrow the priors"
    )


def _rise(log_likelihood: Array, most: float) -> float:
    """The largest rise in power, up to `most`, whose weights leave enough walkers effective."""
    relative = log_likelihood - log_likelihood.max()

    def enough(rise: float) -> bool:
        weights = np.exp(rise * relative)
        return bool(weights.sum() ** 2 >= _EFFECTIVE_SHARE * len(weights) * (weights @ weights))

    if enough(most):
        return most
    low, high = np.log(0.1) - np.log(-relative.min()), np.log(most)
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (middle, high) if enough(np.exp(middle)) else (low, middle)
    return float(np.exp(low))
