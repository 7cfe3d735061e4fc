"""Refuse points and outputs that a surrogate cannot learn from or predict at."""

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array
from calibrum.errors import InputError
from calibrum.priors.prior import Prior

_LARGEST_OUTPUT = 1e60
"""Statistics take up to fourth powers of the outputs, and these must not overflow."""


def as_runs(prior: Prior, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Finite points (n, d) and outputs (n, m), or an `InputError` that says what is wrong."""
    points, values = as_points(prior, x), np.atleast_1d(np.asarray(y, dtype=float))
    if len(values) != len(points) or len(points) < 2 or not values.size:
        raise InputError(
            f"expected one row of y for each of at least 2 points; x has shape {points.shape} "
            f"and y {values.shape}"
        )
    values = values.reshape(len(points), -1)
    for name, given in {"x": prior.to_scaled(points), "y": values}.items():
        if (bad := np.flatnonzero(~np.isfinite(given).all(axis=1))).size:
            cause = ", or not positive under a log prior" if name == "x" else ""
            raise InputError(
                f"{name} is NaN or infinite{cause} in {bad.size} of {len(points)} rows, first in "
                f"row {bad[0]}; leave failed runs out"
            )
    if (largest := max(values.max(), -values.min())) > _LARGEST_OUTPUT:
        raise InputError(
            f"y reaches {largest:.3g} in size, beyond the limit of {_LARGEST_OUTPUT:g}; if that "
            "stands for a missing value, leave it out, and otherwise change the units"
        )
    return points.copy(), values


def as_points(prior: Prior, given: ArrayLike) -> Array:
    """Points (n, d). A flat list is n points of one input, or else one point."""
    points = np.asarray(given, dtype=float)
    if points.ndim < 2:
        points = points.reshape((-1, 1) if prior.dimension == 1 else (1, -1))
    if points.ndim > 2 or points.shape[1] != prior.dimension:
        raise InputError(
            f"expected points of shape (n, {prior.dimension}), one column for each of "
            f"{', '.join(prior.names)}; found {np.shape(given)}"
        )
    return points
