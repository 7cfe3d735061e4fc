"""The probability that an output exceeds a threshold, or lies in an interval."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from calibrum import IN_CACHE, Array, Ensemble, InputError, Response, Statistics, Tree, batches
from calibrum_plugins.analyses.levels import level_doubts
from calibrum_plugins.analyses.sampling import SamplingAnalysis, Z, with_intervals


class Exceedance(SamplingAnalysis):
    """The probability that the output is above each threshold."""

    thresholds: list[float] = Field(min_length=1)
    """In the output's units."""

    @field_validator("thresholds", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return [given] if isinstance(given, int | float) else given

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        ensemble, labels = response.draws(rng, self.samples)[1], _labels(self.thresholds)
        above = _count(ensemble, np.greater, self.thresholds) / len(ensemble)
        doubts = level_doubts(response, labels, np.c_[self.thresholds], above, np.greater)
        return Statistics(_maps(labels, above, len(ensemble)), doubts=tuple(doubts))


class Intervals(SamplingAnalysis):
    """The probability that the output is in each interval, `a <= value < b`."""

    edges: list[Annotated[float, Field(allow_inf_nan=True)]] = Field(min_length=2)
    """The ends of the intervals, rising. With `-inf` and `inf` the probabilities sum to 1."""

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: list[float]) -> list[float]:
        if not all(low < high for low, high in pairwise(edges)):
            raise InputError(f"each edge must be above the one before, found {edges}")
        return edges

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        ensemble, labels = response.draws(rng, self.samples)[1], _labels(self.edges)
        below = _count(ensemble, np.less, self.edges) / len(ensemble)
        doubts = level_doubts(response, labels, np.c_[self.edges], below, np.less)
        intervals = [f"{low} to {high}" for low, high in pairwise(labels)]
        maps = _maps(intervals, np.diff(below, axis=0), len(ensemble))
        return Statistics(maps, doubts=tuple(doubts))


def _labels(levels: list[float]) -> list[str]:
    return [f"{level:.15g}" for level in levels]


def _maps(events: list[str], shares: Array, count: int) -> Tree:
    """The probabilities of events that occurred in these shares (events, m) of `count` draws."""
    estimate, low, high = (
        dict(zip(events, rows, strict=True))
        for rows in (shares, _wilson(shares, count, -Z), _wilson(shares, count, Z))
    )
    return with_intervals(probability=(estimate, low, high))


def _wilson(share: Array, count: int, z: float) -> Array:
    """One end of Wilson's interval, which stays honest when an event was seen never, or always."""
    shift = z * z / (2 * count) + z * np.sqrt((share * (1 - share) + z * z / (4 * count)) / count)
    return np.clip((share + shift) / (1 + z * z / count), 0, 1)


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
