"""Find a posterior from the prior alone: temper, then search for the modes that this lost.

Tempering favours wide modes, and can empty a narrow one that holds most of the mass in the end.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum import Array, batches
from calibrum_plugins.population.climbing import climb, shape_of_peak
from calibrum_plugins.population.coordinates import Coordinates
from calibrum_plugins.population.mixture import Mixture
from calibrum_plugins.population.moves import Moves, resample
from calibrum_plugins.population.target import Target, Walkers
from calibrum_plugins.population.tempering import temper

# Climbs run in groups, so that the likelihood is called on batches.
_CLIMBS_AT_ONCE = 32
_MOST_CLIMBS_AT_ONCE = 256
# These bound the cost of a search where modes keep coming.
_BRIEF_CLIMBS = 128
_MOST_CLIMBS = 2048
_MOST_REGIONS = 150
_MOST_CANDIDATES = 1000
# Rarely reached modes hint at others, so the search goes on while they hold this share of the mass.
_FEW_ARRIVALS = 7
_RARELY_REACHED_SHARE = 0.01
# If the modes that were missed may hold more of the mass, the user is told.
_TOLERATED_MISSING_SHARE = 0.03
# A minor mode is kept but does not prolong the search. A negligible one is dropped.
_MINOR_SHARE = 1e-3
_NEGLIGIBLE_SHARE = 1e-5
# A valley is sought at these fractions of a line. Even ones might all fall on periodic modes.
_FRACTIONS = np.array([0.02, 0.1, 0.27, 0.46, 0.71, 0.9, 0.98])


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
        walkers = moves.equilibrate(moves.refit(walkers))
        return cls(walkers, moves, moves.importance_sample(count)[0])

    def covers(self, others: Walkers) -> Array:
        """Which of some walkers (n,) the mixture proposes about as readily as it does its own."""
        return self.moves.log_ratio(self.moves.target.restate(others)) < self._limit

    @cached_property
    def _limit(self) -> float:
        return float(np.quantile(self.moves.log_ratio(self.walkers), 0.9)) + 2


@dataclass(frozen=True)
class Population:
    """What is known of a posterior before any chain runs."""

    walkers: Walkers
    """Equally weighted. Those with a common ancestor are neighbours."""
    every_mode: Walkers
    """Walkers in every mode, however minor."""
    moves: Moves
    log_evidence: float
    doubts: tuple[str, ...]

    def starts(self, count: int) -> Walkers:
        """Walkers spread evenly over the mixture's components, so that R-hat compares modes."""
        components = self.moves.mixture.assess(self.walkers.positions)[1].argmax(axis=0)
        order = np.argsort(components, kind="stable")
        weights = 1 / np.bincount(components)[components[order]]
        return self.walkers[order[resample(weights, count, self.moves.rng)]]


def explore(
    target: Target, rng: np.random.Generator, count: int | None = None, persistent: bool = False
) -> Population:
    """Bring walkers from the prior to the posterior: by default 40 a dimension, or 1000.

    A `persistent` search costs more where there are several modes, and misses fewer.
    """
    count = count or max(1000, 40 * target.prior.dimension)
    drawn = target.from_prior(count, rng)
    main = Region(*temper(target, drawn, count, rng))
    search = _Search(main, drawn, rng)
    if persistent:
        search.persistently()
    else:
        search.briefly()
    regions, doubts, moves = search.regions, search.doubts(), main.moves
    every_mode = main.walkers.join(*(region.walkers for region in regions[1:]))
    log_evidence = main.log_mass
    if len(regions) == 1:
        walkers = every_mode = moves.refit(every_mode)
    else:
        main_mass, _ = moves.importance_sample(count)
        masses = np.array([main_mass, *(region.log_mass for region in regions[1:])])
        log_evidence = np.logaddexp.reduce(masses)
        sizes = [len(region.walkers) for region in regions]
        weights = np.repeat(np.exp(masses - log_evidence) / sizes, sizes)
        every_mode = moves.refit(every_mode, weights, split=True)
        walkers = moves.refresh(every_mode[resample(weights, count, rng)])
    return Population(walkers, every_mode, moves, log_evidence, doubts)


class _Search:
    """Climbs from draws of the prior, and keeps a region for each mode that they reach."""

    def __init__(self, main: Region, drawn: Walkers, rng: np.random.Generator) -> None:
        self.regions, self._rng = [main], rng
        self._target = main.moves.target.within(Coordinates.unbounded(main.moves.target.prior))
        known = self._target.restate(main.walkers)
        self._starts = self._target.restate(_local_best_first(drawn))
        self._covariance = np.atleast_2d(np.cov(known.positions.T))
        # Lower peaks are ignored: one could hold much mass only if wide, and tempering keeps those.
        self._lowest = np.median(known.log_density()) + np.log(_NEGLIGIBLE_SHARE)
        self._tried_peaks = known[:0]
        self._arrivals = [np.inf]
        """How many climbs have ended in each region. The first needed none."""
        self._climbs = 0

    def briefly(self) -> None:
        """Climb until a group finds no new mode."""
        while self._climb(_CLIMBS_AT_ONCE) and self._climbs < min(len(self._starts), _BRIEF_CLIMBS):
            pass

    def persistently(self) -> None:
        """Climb until new modes have long stopped coming, and each has been reached often."""
        wanted = _BRIEF_CLIMBS if len(self.regions[0].moves.mixture) > 1 else _CLIMBS_AT_ONCE
        while self._climbs < min(wanted, _MOST_CLIMBS) and len(self.regions) < _MOST_REGIONS:
            if self._climb(min(max(self._climbs, _CLIMBS_AT_ONCE), _MOST_CLIMBS_AT_ONCE)):
                wanted = max(wanted, 4 * self._climbs)
            elif self._share_reached(_FEW_ARRIVALS) > _RARELY_REACHED_SHARE:
                wanted = max(wanted, self._climbs + 1)

    def doubts(self) -> tuple[str, ...]:
        """Modes that one climb reached hold about as much as those that none did (Good 1953)."""
        if self._share_reached(1) <= _TOLERATED_MISSING_SHARE:
            return ()
        return (
            f"the search was still finding new modes after {self._climbs} climbs, so some may be "
            "missing; narrow the priors, or remove symmetries with constraints",
        )

    def _climb(self, count: int) -> bool:
        """Whether this many more climbs find a mode that matters."""
        starts = self._starts[self._climbs : self._climbs + count]
        if not len(starts):
            starts = self._target.from_prior(count, self._rng)
            starts = starts[np.isfinite(starts.log_likelihood)]
        self._climbs += count
        peaks = climb(self._target, starts, self._covariance)
        densities, known = peaks.log_density(), len(self.regions)
        peaks = peaks[np.argsort(-densities)[: (densities > self._lowest).sum()]]
        for index in range(known):
            peaks = self._outside(index, peaks)
        while len(peaks) and len(self.regions) < _MOST_REGIONS:
            peak, peaks = peaks[:1], peaks[1:]
            if _on_slope_of(self._tried_peaks, peak, self._target):
                continue
            self._tried_peaks = self._tried_peaks.join(peak)
            region = Region.around(self._target, peak, self._rng)
            if self._is_new(region, peak):
                self.regions.append(region)
                self._arrivals.append(1)
                peaks = self._outside(-1, peaks)
        return bool(self._shares()[known:].sum() >= _MINOR_SHARE)

    def _is_new(self, region: Region, peak: Walkers) -> bool:
        """False for a negligible region, a known one, and a mere cusp on the first."""
        main = self.regions[0]
        if region.log_mass < main.log_mass + np.log(_NEGLIGIBLE_SHARE / 10):
            return False
        if region.log_mass < main.log_mass + np.log(_MINOR_SHARE):
            return not _on_slope_of(self._target.restate(main.walkers), peak, self._target)
        return not any(other.covers(region.walkers[::8]).mean() > 0.5 for other in self.regions)

    def _outside(self, index: int, peaks: Walkers) -> Walkers:
        """Count the peaks that a region covers, and return the rest."""
        if not len(peaks):
            return peaks
        covered = self.regions[index].covers(peaks)
        self._arrivals[index] += covered.sum()
        return peaks[~covered]

    def _shares(self) -> Array:
        masses = np.array([region.log_mass for region in self.regions])
        return np.exp(masses - np.logaddexp.reduce(masses))

    def _share_reached(self, times: int) -> float:
        """The share of the posterior in modes that no more than this many climbs reached."""
        return float(self._shares() @ (np.array(self._arrivals) <= times))


def _on_slope_of(known: Walkers, peak: Walkers, target: Target) -> bool:
    """Whether no valley parts a peak from the nearest known point. Climbs stop short at a kink."""
    if not len(known):
        return False
    offsets = known.positions - peak.positions
    nearest = np.argmin((offsets**2).sum(axis=1))
    between = target.at(peak.positions + _FRACTIONS[:, None] * offsets[nearest])
    ends = min(peak.log_density()[0], known.log_density()[nearest])
    return bool(between.log_density().min() > ends - 1)


def _local_best_first(drawn: Walkers) -> Walkers:
    """The best draws, furthest from any better one first, so each mode comes early."""
    drawn = drawn[np.isfinite(drawn.log_likelihood)]
    drawn = drawn[np.argsort(-drawn.log_density())[:_MOST_CANDIDATES]]
    norms = (drawn.positions**2).sum(axis=1)
    nearest = np.empty(len(drawn))
    for block in batches(len(drawn), 1, 100):
        partial = norms[: block.stop] - 2 * drawn.positions[block] @ drawn.positions[: block.stop].T
        better = np.tri(len(partial), partial.shape[1], k=block.start - 1, dtype=bool)
        nearest[block] = np.min(partial, axis=1, where=better, initial=np.inf)
    return drawn[np.argsort(-(norms + nearest))]
