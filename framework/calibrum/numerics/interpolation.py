"""Carry an output from its own coordinates to others, without ever extrapolating."""

import numpy as np

from calibrum.arrays import Array, Series
from calibrum.errors import RunFailed

PRINT_ROUNDING = 1e-4
"""The relative error of a coordinate that a solver printed with five digits."""


def interpolate(series: Series, along: Array) -> Array:
    """Values (..., q) at coordinates (q,) or (q, k), linear on the last axis of `series.values`.

    Coordinates may come in any order. One that is written twice in a row marks a jump, and its
    later value counts. A coordinate outside those of the series raises `RunFailed`.
    """
    if series.along is None:
        raise RunFailed("the output has no coordinates to interpolate on; give it `along`")
    have, want = _as_points(series.along), _as_points(along)
    if not len(have) or series.values.shape[-1:] != (len(have),):
        raise RunFailed(f"the output has shape {series.values.shape} but {len(have)} coordinates")
    if have.shape[1] != want.shape[1]:
        raise RunFailed(
            f"the output has {have.shape[1]} coordinate(s) per value, "
            f"and is wanted at points that have {want.shape[1]}"
        )
    if not np.isfinite(have).all():
        raise RunFailed("some of the output's coordinates are not finite")
    if np.array_equal(have, want):
        return series.values
    if have.shape[1] == 1:
        return _on_line(series.values, have[:, 0], want[:, 0])
    return _scattered(series.values, have, want)


def covered(coordinates: Array) -> tuple[float, float]:
    """The range of ascending coordinates (m,), widened by what printing may have cut off."""
    ends = coordinates[[0, -1]]
    span = ends[1] - ends[0]
    if span == 0:
        slack = 0.1 * PRINT_ROUNDING * np.abs(ends)
    else:
        steps = np.abs(coordinates[[1, -2]] - ends)
        # The span caps the slack, or clock times and map coordinates would get hours and metres.
        slack = np.maximum(PRINT_ROUNDING * np.minimum(np.abs(ends), span), 1e-3 * steps)
    return ends[0] - slack[0], ends[1] + slack[1]


def _as_points(coordinates: Array) -> Array:
    points = np.atleast_1d(np.asarray(coordinates, dtype=float))
    return points[:, None] if points.ndim == 1 else points


def _on_line(values: Array, have: Array, want: Array) -> Array:
    order = np.arange(len(have))
    steps = np.diff(have)
    if (steps < 0).any():
        order = order[::-1] if (steps <= 0).all() else np.argsort(have, kind="stable")
        have = have[order]
        apart = np.flatnonzero((np.diff(have) == 0) & (np.abs(np.diff(order)) > 1))
        _check_repeats(values, order[apart], order[apart + 1], have[apart])
    low, high = covered(have)
    if not ((want >= low) & (want <= high)).all():
        raise RunFailed(
            f"the output covers {have[0]:.10g} to {have[-1]:.10g}, but is wanted from "
            f"{want.min():.10g} to {want.max():.10g}; it is never extrapolated"
        )
    want = np.clip(want, have[0], have[-1])
    left = np.searchsorted(have, want, side="right") - 1
    right = np.where(want > have[left], left + 1, left)
    weight = (want - have[left]) / np.where(right > left, have[right] - have[left], 1)
    start = values.take(order[left], axis=-1)
    return start + weight * (values.take(order[right], axis=-1) - start)


def _check_repeats(values: Array, first: Array, second: Array, where: Array) -> None:
    """Refuse several curves in one column: interpolation would zigzag between them."""
    if not len(first):
        return
    spread = np.ptp(values, axis=-1, keepdims=True)
    differ = np.abs(values[..., first] - values[..., second]) > PRINT_ROUNDING * spread
    if differ.any():
        raise RunFailed(
            f"the output has different values at the coordinate {where[np.nonzero(differ)[-1][0]]}"
            "; if it holds several series, give `along` a column that tells them apart"
        )


def _scattered(values: Array, have: Array, want: Array) -> Array:
    """The value at a matching point, or else the barycentric mean over a Delaunay simplex."""
    from scipy.spatial import KDTree

    centre, extent = have.mean(axis=0), np.ptp(have, axis=0)
    unit = np.where(extent > 0, extent, np.clip(np.abs(centre), 1e-6, extent.max() or np.inf))
    points, targets = (have - centre) / unit, (want - centre) / unit
    distance, nearest = KDTree(points).query(targets, k=2, p=np.inf)
    # A match is far closer than the runner-up, so that a graded mesh is not snapped to its nodes.
    matched = distance[:, 0] <= np.minimum(PRINT_ROUNDING, np.maximum(0.01 * distance[:, 1], 1e-9))
    result = values.take(nearest[:, 0], axis=-1)
    if matched.all():
        return result
    # Points on a line or a plane in space are triangulated within it.
    _, sizes, axes = np.linalg.svd(points, full_matrices=False)
    flat = sizes <= 0.1 * PRINT_ROUNDING * sizes[0]
    axes = axes[~flat] if flat.any() else np.eye(len(centre))
    rest = targets[~matched]
    inside = np.abs(rest - rest @ axes.T @ axes).max(axis=1) <= PRINT_ROUNDING
    if inside.all():
        between, inside = _in_simplices(values, points @ axes.T, rest @ axes.T)
    if not inside.all():
        raise RunFailed(
            f"the point {want[~matched][~inside][0].tolist()} lies outside the output's points, "
            f"which span {have.min(axis=0).tolist()} to {have.max(axis=0).tolist()}; "
            "the output is never extrapolated"
        )
    result[..., ~matched] = between
    return result


def _in_simplices(values: Array, points: Array, targets: Array) -> tuple[Array, Array]:
    """Values (..., q) at the targets, and whether each target (q,) lies among the points."""
    from scipy.spatial import Delaunay

    if points.shape[1] == 1:
        low, high = covered(np.sort(points[:, 0]))
        within = np.clip(targets[:, 0], low, high)
        return _on_line(values, points[:, 0], within), within == targets[:, 0]
    mesh = Delaunay(points)
    simplex = mesh.find_simplex(targets, tol=PRINT_ROUNDING)
    transform = mesh.transform[simplex]
    weights = np.einsum("qij,qj->qi", transform[:, :-1], targets - transform[:, -1])
    weights = np.column_stack([weights, 1 - weights.sum(axis=1)])
    return (values[..., mesh.simplices[simplex]] * weights).sum(axis=-1), simplex >= 0
