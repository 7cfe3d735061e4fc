"""Whether a surrogate can be trusted at one level of its output: a threshold or a quantile.

An error that is small against the sd can be large there, as at a depth that is often zero, or in
the bulk of an output whose sd comes from a long tail.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, pdtrc

from calibrum import Array, Limits, Response

_IMPLAUSIBLE = 0.01
"""A value fails if a surrogate within its limit would misplace so many runs this rarely."""
_TOLERATED_SHARE = 2 * _IMPLAUSIBLE
"""Some values of a large field fail by chance alone, so this share of them may."""
_MOST_VALUES = 2000


def level_doubts(
    response: Response,
    labels: list[str],
    levels: Array,
    shares: Array,
    compare: np.ufunc | None = None,
) -> Iterator[str]:
    """Test the surrogate at k `levels` that have `shares` of the prior on one side.

    Both are (k, m) or (k, 1). `compare` decides the side, for a threshold. A quantile has none,
    since a near miss does it no harm.
    """
    fitted = response.surrogate
    if not fitted or not fitted.trial or not fitted.training:
        return
    trial, y, limit = fitted.trial, fitted.training[1], fitted.surrogate.max_error
    if trial.error.doubt(limit, coordinates=True):
        return  # It is distrusted as a whole already.
    # The share of a large field at which it fails shows in a sample of its values.
    some = np.sort(np.random.default_rng(0).permutation(fitted.size)[:_MOST_VALUES])
    true, predicted = y[np.ix_(trial.rows, some)], trial.predicted.columns(some).values()
    near = -1 if compare else _near(true, limit)
    compare, count = compare or np.greater, 1 / (trial.weights @ trial.weights)
    for label, *pair in zip(labels, levels, shares, strict=True):
        level, share = (np.broadcast_to(given, fitted.size)[some] for given in pair)
        side = compare(true, level)
        wrong = (side != compare(predicted, level)) & (np.abs(true - level) > near)
        misplaced, observed = trial.weights @ wrong, trial.weights @ side
        # An error of `limit` sds puts this share of a normal output on the wrong side.
        rarer = np.maximum(np.minimum(share, 1 - share), np.minimum(observed, 1 - observed))
        tolerated = limit / np.pi * np.exp(-0.5 * ndtri(np.maximum(rarer, 0)) ** 2)
        others = np.maximum(np.round(count * misplaced) - 1, 0)
        poor = (others > 0) & (pdtrc(others, count * tolerated) < _IMPLAUSIBLE)
        if poor.mean() > _TOLERATED_SHARE:
            where = "" if fitted.size == 1 else f", at {poor.mean():.0%} of the values"
            yield (
                f"the surrogate puts up to {misplaced[poor].max():.1%} of the runs that it had not "
                f"seen on the wrong side of {label}{where}; add runs, move a threshold off a value "
                "that the output often takes, or analyse the runs with no surrogate"
            )
        elif fitted.size <= Limits.SEPARATE_VALUES and np.any(
            _beyond_the_runs(y, level, share) & (trial.error.pointwise > limit / 10)
        ):
            yield (
                f"no run went beyond {label}, and the surrogate is not accurate enough "
                f"({limit / 10:.1%} of the sd) to be followed there; add runs"
            )


def _near(values: Array, limit: float) -> Array:
    """A distance (m,) that is negligible beside the bulk of values (n, m), whatever their tails."""
    low, high = np.quantile(values, [0.25, 0.75], axis=0)
    return limit / 4 * np.where(high > low, high - low, values.std(axis=0)) + 1e-12 * np.abs(high)


def _beyond_the_runs(y: Array, level: Array, share: Array) -> Array:
    """Where the surrogate reaches a level (m,) that none of the runs y (n, m) did."""
    return (share > 0) & (share < 1) & ((level > y.max(axis=0)) | (level < y.min(axis=0)))
