"""Find a posterior from the prior alone: temper, then search for the modes that this lost.

Tempering favours wide modes, and can empty a narrow one that holds most of the mass in the end.
"""

from dataclasses import dataclass

import numpy as np

from calibrum_plugins.samplers.climbing import climb, shape_of_peak
from calibrum_plugins.samplers.coordinates import Coordinates
from calibrum_plugins.samplers.mixture import Mixture
from calibrum_plugins.samplers.moves import Moves, resample
from calibrum_plugins.samplers.target import Target, Walkers
from calibrum_plugins.samplers.tempering import temper

_CLIMBS_AT_ONCE = 32
_MOST_CLIMBS = 128
_MOST_CANDIDATES = 1000
_NEGLIGIBLE_SHARE = 1e-5


@dataclass(frozen=True)
class Region:
    """Walkers in part of the posterior, the moves fitted to them, and the part's log mass."""

    walkers: Walkers
    moves: Moves
    log_mass: float

    @classmethod
    def around(cls, target: Target, peak: Walkers, rng: np.random.Generator) -> "Region":
        """Spread walkers out from a peak."""
        dimension = target.prior.dimension
        count = 100 + 20 * dimension
        factor = shape_of_peak(target, peak.positions[0])
        moves = Moves(target, Mixture(np.ones(1), peak.positions, factor[None], dimension + 4), rng)
        walkers = moves.refresh(peak[np.zeros(count, dtype=int)], memory=0.02)
        walkers = moves.settle(moves.refit(walkers))
        return cls(walkers, moves, moves.weigh(count)[0])

    def covers(self, peak: Walkers) -> bool:
        """Whether the mixture proposes a peak about as readily as it does these walkers."""
        excess = self.moves.excess(self.walkers.join(self.moves.target.restate(peak)))
        return bool(excess[-1] < np.quantile(excess[:-1], 0.9) + 2)


@dataclass(frozen=True)
class Population:
    """What is known of a posterior before any chain runs."""

    walkers: Walkers
    """Equally weighted. Those with a common ancestor are neighbours."""
    cloud: Walkers
    """Walkers in every mode, however minor."""
    moves: Moves
    log_evidence: float
    doubts: tuple[str, ...]

    def starts(self, count: int) -> Walkers:
        """Walkers spread evenly over the mixture's components, so that R-hat compares modes."""
        homes = self.moves.mixture.assess(self.walkers.positions)[1].argmax(axis=0)
        order = np.argsort(homes, kind="stable")
        weights = 1 / np.bincount(homes)[homes[order]]
        return self.walkers[order[resample(weights, count, self.moves.rng)]]


def explore(target: Target, rng: np.random.Generator, count: int | None = None) -> Population:
    """Bring walkers from the prior to the posterior: by default 40 a dimension, or 1000."""
    count = count or max(1000, 40 * target.prior.dimension)
    drawn = target.from_prior(count, rng)
    main = Region(*temper(target, drawn, count, rng))
    regions, doubts = _search(main, drawn, rng)
    moves = main.moves
    cloud = main.walkers.join(*(region.walkers for region in regions[1:]))
    log_evidence = main.log_mass
    if len(regions) == 1:
        walkers = cloud = moves.refit(cloud)
    else:
        masses = np.array([moves.weigh(count)[0], *(region.log_mass for region in regions[1:])])
        log_evidence = np.logaddexp.reduce(masses)
        sizes = [len(region.walkers) for region in regions]
        weights = np.repeat(np.exp(masses - log_evidence) / sizes, sizes)
        moves.several = True
        cloud = moves.refit(cloud, weights)
        walkers = moves.refresh(cloud[resample(weights, count, rng)])
    return Population(walkers, cloud, moves, log_evidence, doubts)


def _search(
    main: Region, drawn: Walkers, rng: np.random.Generator
) -> tuple[list[Region], tuple[str, ...]]:
    """Climb from prior draws, in groups, until a group finds no new mode."""
    target = main.moves.target.within(Coordinates.unbounded(main.moves.target.prior))
    known = target.restate(main.walkers)
    starts = target.restate(_hilltops_first(drawn))
    covariance = np.atleast_2d(np.cov(known.positions.T))
    # A lower peak could matter only by being far wider, and tempering keeps those.
    lowest = np.median(known.log_density()) + np.log(_NEGLIGIBLE_SHARE)
    regions = [main]
    for first in range(0, min(len(starts), _MOST_CLIMBS), _CLIMBS_AT_ONCE):
        peaks = climb(target, starts[first : first + _CLIMBS_AT_ONCE], covariance)
        found = len(regions)
        for index in np.argsort(-peaks.log_density()):
            peak = peaks[[index]]
            if peak.log_density()[0] > lowest and not any(r.covers(peak) for r in regions):
                regions.append(Region.around(target, peak, rng))
        masses = np.array([region.log_mass for region in regions])
        new_share = np.exp(masses[found:] - np.logaddexp.reduce(masses)).sum()
        if new_share < 1e-3:
            return regions, ()
    if len(starts) > _MOST_CLIMBS and new_share > 0.03:
        return regions, (
            f"the search was still finding new modes after {_MOST_CLIMBS} climbs, so some may be "
            "missing; narrow the priors, or remove symmetries with constraints",
        )
    return regions, ()


def _hilltops_first(drawn: Walkers) -> Walkers:
    """The best draws, furthest from any better one first, so each hill comes early."""
    drawn = drawn[np.isfinite(drawn.log_likelihood)]
    drawn = drawn[np.argsort(-drawn.log_density())[:_MOST_CANDIDATES]]
    norms = (drawn.positions**2).sum(axis=1)
    nearest = np.empty(len(drawn))
    for first in range(0, len(drawn), 100):
        block = slice(first, first + 100)
        partial = norms[: block.stop] - 2 * drawn.positions[block] @ drawn.positions[: block.stop].T
        better = np.tri(*partial.shape, k=first - 1, dtype=bool)
        nearest[block] = np.min(partial, axis=1, where=better, initial=np.inf)
    return drawn[np.argsort(-(norms + nearest))]
