"""When a sampled pulse arrives, peaks and decays."""

import numpy as np

from calibrum import Array

TIMES = ("arrival_time", "peak_time", "decay_time")
STARTS = {"growth_duration": "arrival_time", "decay_duration": "peak_time"}
"""The time at which each duration begins."""
DURATIONS = tuple(STARTS)
FEATURES = (*TIMES, *DURATIONS, "peak")


def describe_pulses(
    times: Array, values: Array, threshold: float | None, fraction: float
) -> dict[str, Array]:
    """The features (n,) of series (n, m) at rising times (m,); NaN where one does not occur.

    A series has no peak time if it stays below the threshold or is still rising at its end, and
    no arrival if it starts above the threshold. Without a threshold there is no arrival at all.
    """
    top = values.argmax(axis=1)
    peak_time, peak = _vertex(times, values, top)
    peaked = (top < len(times) - 1) & (peak > (0.0 if threshold is None else threshold))
    peak_time = np.where(peaked, peak_time, np.nan)
    level = fraction * peak
    fallen = (values <= level[:, None]) & (np.arange(len(times)) > top[:, None])
    decay = _crossing(times, values, level, fallen & (peaked & (peak > 0))[:, None])
    found = {
        "peak": peak,
        "peak_time": peak_time,
        "decay_time": decay,
        "decay_duration": decay - peak_time,
    }
    if threshold is not None:
        arrival = _crossing(times, values, threshold, values > threshold)
        found |= {"arrival_time": arrival, "growth_duration": peak_time - arrival}
    return found


def smoothed(times: Array, values: Array, sd: float) -> tuple[Array, Array]:
    """Series (n, m) at rising times (m,), averaged over a Gaussian window, at even times."""
    from scipy.integrate import cumulative_trapezoid
    from scipy.ndimage import gaussian_filter1d

    count = int(np.clip(8 * (times[-1] - times[0]) / sd, 3, 16 * len(times)))
    edges, step = np.linspace(times[0], times[-1], count + 1, retstep=True)
    # Means over cells keep the area of a spike that falls between two even times.
    areas = cumulative_trapezoid(values, times, initial=0)
    cell = np.clip(np.searchsorted(times, edges) - 1, 0, None)
    heights = np.array([np.interp(edges, times, row) for row in values])
    areas = areas[:, cell] + (edges - times[cell]) * (values[:, cell] + heights) / 2
    width = min(sd / step, count)
    return edges[1:] - step / 2, gaussian_filter1d(np.diff(areas) / step, width, mode="nearest")


def _crossing(times: Array, values: Array, level: Array | float, beyond: Array) -> Array:
    """When each series meets the level, on the line into its first sample that is `beyond` it."""
    rows, first = np.arange(len(values)), beyond.argmax(axis=1)
    before, after = values[rows, first - 1], values[rows, first]
    share = np.divide(
        level - before, after - before, out=np.full(len(rows), np.nan), where=first > 0
    )
    return times[first - 1] + share * (times[first] - times[first - 1])


def _vertex(times: Array, values: Array, top: Array) -> tuple[Array, Array]:
    """When and how high each series peaks: between samples if it is rounded, else at the highest.

    The time of the highest sample moves in steps, which no surrogate can learn. A parabola's top
    moves smoothly, but overshoots a front or a corner. So it counts only as far as the series also
    bends down at the two neighbours.
    """
    around = np.clip(top[:, None] + np.arange(-2, 3), 0, len(times) - 1)
    t, y = times[around], np.take_along_axis(values, around, axis=1)
    with np.errstate(all="ignore"):
        slopes = np.diff(y) / np.diff(t)
        before, bend, after = (-np.diff(slopes) / (t[:, 2:] - t[:, :-2])).T
        shift = (slopes[:, 1] / bend - (t[:, 2] - t[:, 1])) / 2
        trust = np.clip(8 * np.minimum(before, after) / bend, 0, 1)
        delay, rise = np.nan_to_num(trust * [shift, bend * shift**2], posinf=0, neginf=0)
    return t[:, 2] + delay, y[:, 2] + rise
