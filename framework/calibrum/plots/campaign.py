"""Plots of the solver's runs: what they gave, where they failed, and when they ran."""

from functools import partial
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from calibrum import hdf5
from calibrum.arrays import Array
from calibrum.plots import marks, stored
from calibrum.plots.canvas import (
    BLUE,
    GREY,
    RED,
    Figure,
    NothingToPlot,
    Panel,
    compose,
    key,
    number_axis,
    titled,
)
from calibrum.plots.stored import Names
from calibrum.results.file import Result

_RUNS_SHOWN = 20
_MOST_DOTS = 5000
_LONGEST_PAUSE = 60.0
"""Seconds with no run, beyond which a study is taken to have been stopped and resumed."""
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3}


def outputs(result: Result, outputs: Names = None) -> Figure:
    """What the runs gave: a histogram of a number, or some runs of a series. By default, 6."""
    paths, coordinates = (stored.parts(result, "runs", part) for part in ("outputs", "coordinates"))
    names, note = stored.choose(paths, outputs, 6, "outputs")
    good = np.flatnonzero(result.read("runs/status") == "ok")
    some = good[np.unique(np.linspace(0, len(good) - 1, _RUNS_SHOWN).astype(int))]
    panels: list[Panel] = []
    for name in names:
        values = result.node(paths[name])
        if values.size == len(values):
            panels.append(partial(_histogram, title=name, values=np.ravel(values), x="value"))
            continue
        places = result.node(coordinates[name]) if name in coordinates else None
        own = places is not None and hdf5.varies_by_run(places)
        along = None if own else stored.along_of({"along": places})
        if values.ndim == 2 and not marks.is_spatial(along):
            x = places[some] if own and places else None
            panel = partial(_series, title=name, runs=values[some], along=along, own=x)
            panels += marks.with_x_name([panel], stored.coordinate_name(result, name))
        else:
            panels += marks.field_panels(f"{name}, run {some[0]}", {"": values[some[0]]}, along)[:2]
    return compose(panels, note=note)


def failures(result: Result, parameters: Names = None) -> Figure:
    """Failed runs among the others. By default, in the 3 parameters that best tell them apart."""
    runs = {n: result.node(p) for n, p in stored.parts(result, "runs", "parameters").items()}
    failed = result.read("failed_points") if "failed_points" in result else {}
    failed = {name: values for name, values in failed.items() if values.ndim == 1}
    if not failed:
        raise NothingToPlot("no run failed, or the model has no scalar parameter")
    prior = stored.draws(result, "prior")
    failed = {name: values for name, values in failed.items() if name in prior}
    others = {name: runs[name][()] if runs else prior[name][0] for name in failed}
    ranked = sorted(failed, key=lambda name: -_separation(failed[name], others[name]))
    names, note = stored.choose(ranked, parameters, 3, "parameters")
    layers = {"all runs" if runs else "prior": others}
    if "posterior" in result:
        draws = stored.draws(result)
        layers["posterior"] = {n: draws[n].ravel()[:: 1 + draws[n].size // 280] for n in names}
    layers["failed"] = failed
    logs = stored.logarithmic(result)
    pairs = combinations(names, min(2, len(names)))
    panels = [partial(_places, names=pair, layers=layers, logs=logs) for pair in pairs]
    note = note and f"{note} These tell the failed runs apart best."
    return compose(panels, 3 if len(panels) > 1 else 2, 3, note=note)


def workers(result: Result) -> Figure:
    """How many runs were under way over time, and how long each took."""
    if (timeline := run_times(result)) is None:
        raise NothingToPlot("this result has no timed runs")
    starts, seconds = timeline
    unit, size = _unit(float(np.median(seconds)))
    return compose(
        [
            partial(_busy, starts=starts, seconds=seconds),
            partial(_histogram, title="Length of a run", values=seconds / size, x=unit),
        ],
        height=2.3,
    )


def run_times(result: Result) -> tuple[Array, Array] | None:
    """When each timed run started, with long pauses taken out, and how long it took (seconds)."""
    if "runs/started" not in result:
        return None
    starts, seconds = result.read("runs/started"), result.read("runs/seconds")
    timed = np.flatnonzero((starts > 0) & (seconds >= 0))
    if len(timed) < 2 or not seconds[timed].any():
        return None
    order = timed[np.argsort(starts[timed])]
    starts, seconds = starts[order] - starts[order[0]], seconds[order]
    pauses = starts[1:] - np.maximum.accumulate(starts + seconds)[:-1]
    starts[1:] -= np.cumsum(np.where(pauses > max(_LONGEST_PAUSE, seconds.max()), pauses, 0))
    return starts, seconds


def _unit(seconds: float) -> tuple[str, float]:
    return next(((u, s) for u, s in _UNITS.items() if seconds >= 2 * s), ("milliseconds", 1e-3))


def _separation(some: Array, others: Array) -> float:
    """The largest gap between two empirical distributions."""
    ranks = np.searchsorted(np.sort(others), np.sort(some)) / len(others)
    return float(np.abs(ranks - (np.arange(len(some)) + 0.5) / len(some)).max())


def _places(
    axes: Axes, names: tuple[str, ...], layers: dict[str, dict[str, Array]], logs: set[str]
) -> None:
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=False):
        number_axis(axis, name in logs)
    styles: dict[str, dict[str, object]] = {
        "posterior": {"color": BLUE, "alpha": 0.5},
        "failed": {"color": RED, "marker": "x", "markeredgewidth": 1},
    }
    for row, (label, values) in enumerate(layers.items()):
        x, *y = (values[name][:: 1 + len(values[name]) // _MOST_DOTS] for name in names)
        height = y[0] if y else np.full(len(x), row)
        marks.points(axes, x, height, label=label, **styles.get(label, {"color": GREY}))
    titled(axes, "", *names)
    if len(names) == 1:
        marks.row_names(axes, list(layers))
    elif len(axes.figure.axes) == 1:
        key(axes, loc="lower left", bbox_to_anchor=(0, 1.02), ncols=3, handletextpad=0.1)


def _busy(axes: Axes, starts: Array, seconds: Array) -> None:
    """The mean number under way in each short interval, from the work done by its end."""
    times = np.concatenate([starts, starts + seconds])
    order = np.argsort(times, kind="stable")
    under_way = np.cumsum(np.where(order < len(starts), 1, -1))[:-1]
    done = np.append(0, np.cumsum(under_way * np.diff(times[order])))
    edges = np.linspace(0, times.max(), 301)
    busy = np.diff(np.interp(edges, times[order], done)) / edges[1]
    unit, size = _unit(edges[-1])
    x = np.repeat(edges / size, 2)[1:-1]
    axes.fill_between(x, np.repeat(busy, 2), color=BLUE, alpha=0.75, linewidth=0)
    axes.set(xlim=(0, x[-1]), ylim=(0, 1.1 * max(1, busy.max())))
    number_axis(axes.yaxis, whole=True)
    titled(axes, "Runs under way", unit)


def _histogram(axes: Axes, title: str, values: Array, x: str) -> None:
    values = values[np.isfinite(values)]
    # Values that differ by round-off cannot be split into bins.
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = 0 if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
    bins = int(np.clip(2 * np.sqrt(len(values)), 8, 50))
    counts, edges = np.histogram(values, bins, (low - margin, high + margin))
    heights = np.repeat(counts, 2)
    axes.fill_between(np.repeat(edges, 2)[1:-1], heights, color=BLUE, alpha=0.75, linewidth=0)
    axes.set_ylim(bottom=0)
    number_axis(axes.yaxis, whole=True)
    titled(axes, title, x, "runs")


def _series(axes: Axes, title: str, runs: Array, along: Array | None, own: Array | None) -> None:
    """`own` has the coordinates of each run, where they differ; NaN for a run that has none."""
    x = marks.abscissa(axes, along, runs.shape[1]) if own is None else np.arange(runs.shape[1])
    for row, values in enumerate(runs):
        at = x if own is None or np.isnan(own[row]).all() else own[row]
        marks.curve(axes, at, values, color=BLUE, alpha=0.4, linewidth=0.7, rasterized=len(x) > 200)
    titled(axes, f"{title}: {len(runs)} runs", marks.x_name(along if own is None else own))
