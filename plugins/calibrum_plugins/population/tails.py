"""Follow a posterior far into its tails, by subset simulation.

Au and Beck (2001), Probabilistic Engineering Mechanics 16, 263-277.

A population that fits its own proposals loses the thin, curved ends of a ridge. Chains with those
proposals then agree with each other, although the ends may hold most of a parameter's variance.
"""

from dataclasses import replace

import numpy as np

from calibrum import Array
from calibrum_plugins.population.moves import Moves
from calibrum_plugins.population.target import Target, Walkers

# Each level keeps the outer quarter of the last, so that four reach the outer 0.4% of the mass.
_LEVELS = 4
_OUTER_SHARE = 0.25
# Only the axes of highest kurtosis are followed, so that the walkers are not spread too thinly.
_AXES = 3


def tail_walkers(moves: Moves, walkers: Walkers, tails: float) -> Walkers:
    """Given walkers that follow the target, find others ever further out in its heaviest tails."""
    target, count = moves.target, len(walkers)
    centre, spread = walkers.points.mean(axis=0), walkers.points.std(axis=0) + 1e-300
    heaviest = np.argsort(-(((walkers.points - centre) / spread) ** 4).sum(axis=0))[:_AXES]
    edge = 0.0

    def distance(points: Array) -> Array:
        return np.abs((points - centre) / spread)[:, heaviest].max(axis=1)

    def beyond_edge(points: Array) -> Array:
        return target.log_likelihood(points, distance(points) >= edge)

    outer = Target.of(target.prior, beyond_edge).within(target.coordinates)
    moves = replace(moves, target=outer)
    levels = []
    for level in range(_LEVELS):
        furthest = np.argsort(-distance(walkers.points))[: int(_OUTER_SHARE * count)]
        edge = distance(walkers.points[furthest]).min()
        walkers = moves.refresh(walkers[np.resize(furthest, count)])
        walkers = moves.refresh(moves.refit(walkers, split=level == 0, tails=tails))
        levels.append(target.restate(walkers[::2]))
    found = levels[0].join(*levels[1:])
    return found[np.unique(found.points[:, heaviest[0]], return_index=True)[1]]
