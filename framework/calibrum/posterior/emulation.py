"""Emulate an output where a posterior lies, from the runs that its calibration left behind."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array
from calibrum.loading.options import create
from calibrum.numerics.batching import batches
from calibrum.priors.prior import Prior
from calibrum.surrogates.fitted import FittedSurrogate

SHORT = 20
"""An output of up to this many numbers may hold unrelated quantities, so each counts by itself."""
_MOST_RUNS = 400
_FEWEST_CHECKS = 3
_GOOD_ERROR = 0.1


@dataclass(frozen=True)
class Emulation:
    """A Gaussian process, with its leave-one-out error over the runs inside the posterior."""

    surrogate: FittedSurrogate
    error: Array
    """The root mean square error of each entry, (m,)."""
    relative_error: float
    """That error over the posterior sd; infinite if too few runs lie inside the posterior."""


def nearest_runs(prior: Prior, points: Array, draws: Array) -> tuple[Array, int]:
    """Indices of the runs (n, k) that are closest to a draw, and how many lie among the draws.

    Distance is measured in the draws' own covariance. There are never more runs than draws.
    """
    from scipy.spatial.distance import cdist

    cloud = prior.to_scaled(np.unique(draws[:1000], axis=0))
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(cloud.T, ddof=0)))
    whiten = axes / np.sqrt(np.maximum(variances, 1e-30))
    cloud, places = cloud @ whiten, prior.to_scaled(points) @ whiten
    parts = batches(len(places), len(cloud))
    distances = np.concatenate([cdist(places[rows], cloud).min(axis=1) for rows in parts])
    widest_gap = np.sort(cdist(cloud, cloud), axis=1)[:, :2].max()
    order = np.argsort(distances, kind="stable")[: min(_MOST_RUNS, len(draws))]
    return order, int((distances[order] <= max(0.5, widest_gap)).sum())


def emulate(prior: Prior, points: Array, values: Array, inside: int, draws: Array) -> Emulation:
    """Learn values (n, m) at points (n, k), nearest first, taking in more until the error is small.

    The first `inside` runs judge the error, and the draws give the output's posterior spread.
    """
    count, tried = max(inside, 4 * (prior.dimension + 1)), []
    while True:
        tried.append(_fit(prior, points[:count], values[:count], inside, draws[:200]))
        if tried[-1].relative_error <= _GOOD_ERROR or count >= len(points):
            return min(tried, key=lambda emulation: emulation.relative_error)
        count *= 2


def _fit(prior: Prior, points: Array, values: Array, inside: int, draws: Array) -> Emulation:
    surrogate = create("surrogate", "gp").fit(prior, points, values)
    if inside < _FEWEST_CHECKS:
        return Emulation(surrogate, np.full(values.shape[1], np.nan), np.inf)
    squares = np.mean((surrogate.predictor.held_out() - values)[:inside] ** 2, axis=0)
    rounding = (1e-10 * np.abs(values).max(axis=0)) ** 2 + np.finfo(float).tiny
    variances = surrogate.predict(draws).var(axis=0) + rounding
    ratio = max(squares / variances) if len(squares) <= SHORT else squares.sum() / variances.sum()
    return Emulation(surrogate, np.sqrt(squares), np.sqrt(ratio))
