"""Convergence diagnostics on ranks, which heavy tails and changes of scale leave alone.

Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16, 667-718.
Draws that cannot be judged (constant, not finite, or under four a chain) get the worst values:
an effective size of 0 and an infinite R-hat.
"""

from functools import lru_cache

import numpy as np

from calibrum.arrays import Array


def diagnose(draws: Array) -> tuple[Array, Array]:
    """The effective sample size (d,), and the larger R-hat (d,) of location and of spread."""
    half, dimension = draws.shape[1] // 2, draws.shape[2]
    sizes, rhats = np.zeros(dimension), np.full(dimension, np.inf)
    if half < 2:
        return sizes, rhats
    for axis in range(dimension):
        values = np.concatenate([draws[:, :half, axis], draws[:, -half:, axis]]).ravel()
        order = np.argsort(values)
        ordered = values[order]
        if not -np.inf < ordered[0] < ordered[-1] < np.inf:
            continue
        bulk = _scores(ordered, order).reshape(-1, half)
        folded = _scores(*_folded(ordered, order)).reshape(-1, half)
        with np.errstate(divide="ignore", invalid="ignore"):
            sizes[axis], rhats[axis] = _effective_size(bulk), np.fmax(_rhat(bulk), _rhat(folded))
    return sizes, rhats


def _folded(ordered: Array, order: Array) -> tuple[Array, Array]:
    """The sorted distances from the median, and their order."""
    middle = len(ordered) // 2
    median = (ordered[middle - 1] + ordered[middle]) / 2
    distances = np.concatenate([median - ordered[:middle][::-1], ordered[middle:] - median])
    # The stable sort merges these two sorted runs in linear time.
    merged = np.argsort(distances, kind="stable")
    return distances[merged], np.concatenate([order[:middle][::-1], order[middle:]])[merged]


def _scores(ordered: Array, order: Array) -> Array:
    """The normal score of each value's rank, in the original order. Ties share their mean rank."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shared = _scores_of_half_ranks(len(order))[edges[:-1] + edges[1:] - 1]
    scores = np.empty(len(order), dtype=np.float32)
    scores[order] = np.repeat(shared, np.diff(edges))
    return scores


@lru_cache(maxsize=1)
def _scores_of_half_ranks(count: int) -> Array:
    from scipy.special import ndtri

    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _rhat(chains: Array) -> float:
    within = chains.var(axis=1, ddof=1).mean()
    return np.sqrt(1 - 1 / chains.shape[1] + chains.mean(axis=1).var(ddof=1) / within)


def _effective_size(chains: Array) -> float:
    """N / tau, with tau summed over Geyer's initial monotone sequence of paired correlations."""
    from scipy import fft

    length = chains.shape[1]
    means = chains.mean(axis=1, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(chains - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=0)
    covariance = fft.irfft(power, padded)[:length] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: max((length - 1) // 2, 1) * 2].reshape(-1, 2).sum(axis=1)
    end = np.argmax(np.append(pairs[:-1] <= 0, True))
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlation[2 * end], 0)
    return chains.size / max(time, 1 / np.log10(chains.size))
