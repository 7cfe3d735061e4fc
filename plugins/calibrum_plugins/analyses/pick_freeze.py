"""Estimators of Sobol indices on a Saltelli design, with bootstrap intervals.

First order is that of Saltelli et al. (2010), total that of Jansen (1999), and second order that
of Saltelli (2002). Each is a mean over blocks of a product of two differences, so resampling the
blocks is one matrix product with their counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calibrum import IN_CACHE, Array, Ensemble, batches
from calibrum_plugins.analyses.sampling import Z

_RESAMPLES_AT_ONCE = 25


@dataclass(frozen=True)
class Variances:
    """Parts of the variance: f first-order ones, f total ones, then any pairs."""

    parts: Array
    """Shape (parts, m)."""
    whole: Array
    """The variance (m,)."""
    mean: Array
    """Shape (m,)."""
    margins: Array | None = None
    """Half the 95% interval (parts,) of each index aggregated over the m values."""
    local_margins: Array | None = None
    """The same (parts, m) for the index of each value."""


def estimate(
    ensemble: Ensemble, factors: int, size: int, resamples: int, rng: np.random.Generator
) -> Variances:
    """From whole blocks of `size` runs. Those that hold B-based runs give second order too."""
    runs = ensemble.factors.reshape(-1, size, ensemble.factors.shape[1])
    centre = runs[:, [0, -1]].mean(axis=(0, 1))
    basis = ensemble.basis
    metric = None if basis is None else basis @ basis.T
    by_value, by_block = [], []
    for left, right in _products(np.subtract(runs.swapaxes(0, 1), centre, order="C"), factors):
        if basis is None:
            products = left * right
            by_value.append(products.mean(axis=0))
            by_block.append(products.sum(axis=1))
        else:
            by_value.append(np.einsum("rm,rm->m", basis, left.T @ right @ basis) / len(left))
            by_block.append(np.vecdot(left @ metric, right))
    count, terms = len(runs), np.array(by_block)
    resampled = np.empty((len(terms), resamples))
    for some in batches(resamples, 1, _RESAMPLES_AT_ONCE):
        drawn = rng.integers(count, size=(resampled[:, some].shape[1], count), dtype=np.int32)
        counts = np.array([np.bincount(row, minlength=count) for row in drawn], dtype=float)
        resampled[:, some] = terms @ counts.T
    with np.errstate(all="ignore"):
        parts, whole = _combine(resampled, factors)
        margins = Z * (parts / whole).std(axis=1, ddof=1)
    mean = Ensemble(centre[None], basis, ensemble.offset).values()[0]
    return Variances(*_combine(np.array(by_value), factors), mean, margins)


def local_margins(values: Array, found: Variances, factors: int, size: int) -> Array:
    """Half the 95% interval (parts, m) of each value's indices, by the delta method."""
    runs = values.reshape(-1, size, values.shape[1]).swapaxes(0, 1)
    count, margins = runs.shape[1], np.empty_like(found.parts)
    for some in batches(values.shape[1], count * len(margins), 2 * IN_CACHE):
        sides = _products(runs[..., some] - found.mean[some], factors)
        parts, whole = _combine(np.array([left * right for left, right in sides]), factors)
        with np.errstate(all="ignore"):
            parts -= (found.parts[:, some] / found.whole[some])[:, None] * whole
            margins[:, some] = Z * parts.std(axis=1, ddof=1) / found.whole[some] / np.sqrt(count)
    return margins


def _products(runs: Array, factors: int) -> Iterator[tuple[Array, Array]]:
    """The two sides (blocks, r) of each product, from centred runs (block size, blocks, r)."""
    a, b, a_with, b_with = runs[0], runs[-1], runs[1 : factors + 1], runs[factors + 1 : -1]
    yield from ((a, a), (b, b), (a, b))
    yield from ((b, swapped - a) for swapped in a_with)
    yield from (((change := swapped - a), change / 2) for swapped in a_with)
    yield from ((b_with[i], a_with[j]) for i, j in combinations(range(len(b_with)), 2))


def _combine(means: Array, factors: int) -> tuple[Array, Array]:
    """The parts and the whole of the variance, from means of the products."""
    parts = means[3:].copy()
    if len(parts) > 2 * factors:
        i, j = np.triu_indices(factors, 1)
        parts[2 * factors :] -= means[2] + parts[i] + parts[j]
    return parts, (means[0] + means[1]) / 2
