"""Convergence diagnostics on ranks, which heavy tails and changes of scale leave alone.

Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16, 667-718.
Draws that cannot be judged (constant, not finite, or under four a chain) get the worst values:
an effective size of 0 and an infinite R-hat.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from calibrum.arrays import Array


def effective_sample_size(draws: Array) -> Array:
    """The bulk effective sample size (d,) of draws (chain, draw, d)."""
    return _each_coordinate(draws, lambda halves: _effective_size(_scores(halves)), worst=0.0)


def split_rhat(draws: Array) -> Array:
    """R-hat (d,) of draws (chain, draw, d): the larger of those for location and for spread."""

    def larger(halves: Array) -> float:
        folded = np.abs(halves - np.median(halves))
        return np.fmax(_rhat(_scores(halves)), _rhat(_scores(folded)))

    return _each_coordinate(draws, larger, worst=np.inf)


def _each_coordinate(draws: Array, statistic: Callable[[Array], float], worst: float) -> Array:
    """Apply a statistic to each coordinate's half chains, (2 * chain, draw // 2)."""
    half = draws.shape[1] // 2
    found = np.full(draws.shape[2], worst)
    for index in range(draws.shape[2] if half >= 2 else 0):
        halves = np.concatenate([draws[:, :half, index], draws[:, -half:, index]])
        if 0 < np.ptp(halves) < np.inf:
            with np.errstate(divide="ignore", invalid="ignore"):
                found[index] = statistic(halves)
    return found


def _scores(values: Array) -> Array:
    """The normal score of each value's rank. Ties share their mean rank."""
    flat = values.ravel()
    order = np.argsort(flat)
    ordered = flat[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shared = _scores_of_half_ranks(flat.size)[edges[:-1] + edges[1:] - 1]
    scores = np.empty(flat.size)
    scores[order] = np.repeat(shared, np.diff(edges))
    return scores.reshape(values.shape)


@lru_cache(maxsize=1)
def _scores_of_half_ranks(count: int) -> Array:
    from scipy.special import ndtri

    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _rhat(chains: Array) -> float:
    within = chains.var(axis=1, ddof=1).mean()
    return np.sqrt(1 - 1 / chains.shape[1] + chains.mean(axis=1).var(ddof=1) / within)


def _effective_size(chains: Array) -> float:
    """N / tau, with tau summed over Geyer's initial monotone sequence of paired correlations."""
    length = chains.shape[1]
    means = chains.mean(axis=1, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(chains - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=0)
    covariance = np.fft.irfft(power)[:length] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: max((length - 1) // 2, 1) * 2].reshape(-1, 2).sum(axis=1)
    end = np.argmax(np.append(pairs[:-1], 0) <= 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlation[2 * end], 0)
    return chains.size / max(time, 1 / np.log10(chains.size))
