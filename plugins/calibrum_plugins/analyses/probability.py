"""The probability that an output exceeds a threshold, or lies in an interval."""

from abc import abstractmethod
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from calibrum import IN_CACHE, Array, Ensemble, InputError, Response, Statistics, batches
from calibrum_plugins.analyses.levels import level_doubts
from calibrum_plugins.analyses.sampling import SamplingAnalysis, Z, with_intervals


class _Probability(SamplingAnalysis):
    @abstractmethod
    def _levels(self) -> tuple[np.ufunc, list[float]]:
        """The comparison that is counted, and the levels that it is made with."""

    @abstractmethod
    def _events(self, shares: Array) -> dict[str, Array]:
        """The probability (m,) of each event, from the shares (levels, m) of true comparisons."""

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        ensemble = response.draws(rng, self.samples)[1]
        compare, levels = self._levels()
        shares = _count(ensemble, compare, levels) / len(ensemble)
        events = self._events(shares)
        low, high = (
            {event: _wilson(share, len(ensemble), z) for event, share in events.items()}
            for z in (-Z, Z)
        )
        maps = with_intervals(probability=(events, low, high))
        doubts = level_doubts(response, list(map(_label, levels)), np.c_[levels], shares, compare)
        return Statistics(maps, doubts=tuple(doubts))


def _wilson(share: Array, count: int, z: float) -> Array:
    """One end of Wilson's interval, which stays honest when an event was seen never, or always."""
    shift = z * z / (2 * count) + z * np.sqrt((share * (1 - share) + z * z / (4 * count)) / count)
    return np.clip((share + shift) / (1 + z * z / count), 0, 1)


class Exceedance(_Probability):
    """The probability that the output is above each threshold."""

    thresholds: list[float] = Field(min_length=1)
    """In the output's units."""

    @field_validator("thresholds", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return [given] if isinstance(given, int | float) else given

    def _levels(self) -> tuple[np.ufunc, list[float]]:
        return np.greater, self.thresholds

    def _events(self, shares: Array) -> dict[str, Array]:
        return dict(zip(map(_label, self.thresholds), shares, strict=True))


class Intervals(_Probability):
    """The probability that the output is in each interval, `a <= value < b`."""

    edges: list[Annotated[float, Field(allow_inf_nan=True)]] = Field(min_length=2)
    """The ends of the intervals, rising. With `-inf` and `inf` the probabilities sum to 1."""

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: list[float]) -> list[float]:
        if not all(low < high for low, high in pairwise(edges)):
            raise InputError(f"each edge must be above the one before, found {edges}")
        return edges

    def _levels(self) -> tuple[np.ufunc, list[float]]:
        return np.less, self.edges

    def _events(self, shares: Array) -> dict[str, Array]:
        labels = [f"{_label(low)} to {_label(high)}" for low, high in pairwise(self.edges)]
        return dict(zip(labels, np.diff(shares, axis=0), strict=True))


def _label(level: float) -> str:
    return f"{level:.15g}"


def _count(ensemble: Ensemble, compare: np.ufunc, levels: list[float]) -> Array:
    """How many realisations (levels, m) make `compare(value, level)` true.

    This is the inner loop of a probability map. Anomalies are formed a few values at a time, in
    single precision, and their flags are counted eight to a word.
    """
    if ensemble.basis is None:
        return np.array([compare(ensemble.factors, level).sum(axis=0) for level in levels])
    count, size = len(ensemble), ensemble.size
    reach = np.abs(ensemble.factors).max(axis=0, initial=0)
    bound = reach @ np.abs(ensemble.basis)
    scale = np.where(bound > 0, bound, 1)
    across = np.ascontiguousarray(ensemble.factors.T / np.where(reach, reach, 1)[:, None], "f4")
    basis = np.ascontiguousarray((ensemble.basis * reach[:, None] / scale).T, "f4")
    gaps = np.clip((np.array(levels)[:, None] - ensemble.offset) / scale, -2, 2)
    gaps = np.where(bound > 0, gaps, 2 * np.sign(gaps)).astype("f4")
    counts = np.where(compare(0, gaps), count, 0)
    parts = batches(size, count, IN_CACHE)
    flags = np.zeros((parts[0].stop, -(-count // 8) * 8), dtype=bool)
    # A level that no realisation of a batch can reach needs no comparisons.
    within_reach = np.logical_or.reduceat(np.abs(gaps) < 1.001, [p.start for p in parts], axis=1)
    for part, reached in zip(parts, within_reach.T, strict=True):
        anomalies = basis[part] @ across
        for level in np.flatnonzero(reached):
            compare(anomalies, gaps[level, part, None], out=flags[: len(anomalies), :count])
            counts[level, part] = np.bitwise_count(flags[: len(anomalies)].view("u8")).sum(axis=1)
    return counts
