"""Whether a surrogate can be trusted at one level of its output: a threshold or a quantile.

An error that is small against the sd can be large there, as at a depth that is often zero, or in
the bulk of an output whose sd comes from a long tail.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, pdtrc

from calibrum import Array, Response

_IMPLAUSIBLE = 0.01
_TOLERATED_SHARE = 0.02
_FEW = 12
_VALUES_IN_CACHE = 2**17


def level_doubts(
    response: Response,
    label: str,
    level: Array | float,
    share: Array | float,
    compare: np.ufunc | None = None,
) -> Iterator[str]:
    """Test the surrogate at a `level` (m,) that has a `share` (m,) of the prior on one side.

    `compare` decides the side, for a threshold. A quantile has none: a near miss does it no harm.
    """
    fitted = response.surrogate
    if not fitted or not fitted.trial or not fitted.training:
        return
    trial, y, limit = fitted.trial, fitted.training[1], fitted.surrogate.max_error
    if trial.error.doubt(limit, coordinates=True):
        return  # It is distrusted as a whole already.
    level, share = np.broadcast_to(level, fitted.size), np.broadcast_to(share, fitted.size)
    misplaced, above = np.zeros((2, fitted.size))
    step = max(1, _VALUES_IN_CACHE // len(trial.rows))
    for part in (slice(start, start + step) for start in range(0, fitted.size, step)):
        true, predicted = y[trial.rows, part], trial.predicted.columns(part).values()
        side = (compare or np.greater)(true, level[part])
        wrong = side != (compare or np.greater)(predicted, level[part])
        if compare is None:
            wrong &= np.abs(true - level[part]) > _near(true, limit)
        misplaced[part], above[part] = trial.weights @ wrong, trial.weights @ side

    # An error of `limit` sds puts this share of a normal output on the wrong side of the level.
    rarer = np.maximum(np.minimum(share, 1 - share), np.minimum(above, 1 - above))
    tolerated = limit / np.pi * np.exp(-0.5 * ndtri(np.maximum(rarer, 0)) ** 2)
    count = 1 / (trial.weights @ trial.weights)
    found = np.round(count * misplaced)
    poor = (found > 1) & (pdtrc(np.maximum(found - 1, 0), count * tolerated) < _IMPLAUSIBLE)
    few = fitted.size <= _FEW
    if poor.mean() > _TOLERATED_SHARE:
        where = "" if fitted.size == 1 else f", at {poor.sum():,} of the {fitted.size:,} values"
        yield (
            f"the surrogate puts up to {misplaced[poor].max():.1%} of the runs that it had not "
            f"seen on the wrong side of {label}{where}; add runs, move a threshold off a value "
            "that the output often takes, or analyse the runs with no surrogate"
        )
    elif few and _beyond_the_runs(y, level, share)[trial.error.pointwise > limit / 10].any():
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
