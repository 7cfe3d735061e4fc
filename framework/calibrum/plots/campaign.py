"""Plots of the solver's runs: what they gave, where they failed, and when they ran."""

from functools import partial
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from calibrum import hdf5
from calibrum.arrays import Array
from calibrum.plots import canvas, marks, stored
from calibrum.plots.canvas import BLUE, GREY, RED, Figure, NothingToPlot, Panel
from calibrum.plots.marks import Coordinates
from calibrum.plots.stored import Names
from calibrum.results.file import ResultFile

# More curves or dots than these would hide each other.
_RUNS_SHOWN = 20
_MOST_DOTS = 5000
_MOST_DRAWS = 280
_LONGEST_PAUSE = 60.0
"""Seconds with no run, beyond which a study is taken to have been stopped and resumed."""
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3}


def outputs(result: ResultFile, outputs: Names = None) -> Figure:
    """What the runs gave: a histogram of a number, or some runs of a series. By default, 6."""
    paths, coordinates = (stored.parts(result, "runs", part) for part in ("outputs", "coordinates"))
    names, note = stored.choose(paths, outputs, "outputs", 6)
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
        at = stored.coordinates(result, name, {} if own else {"along": places})
        if values.ndim == 2 and not at.spatial:
            x = places[some] if own and places else None
            panels.append(partial(_series, title=name, runs=values[some], at=at, own=x))
        else:
            panels += marks.field_panels(f"{name}, run {some[0]}", {"": values[some[0]]}, at)[:2]
    return canvas.compose(panels, note=note)


def failures(result: ResultFile, parameters: Names = None) -> Figure:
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
    why = "These tell the failed runs apart best."
    names, note = stored.choose(ranked, parameters, "parameters", 3, why)
    layers = {"all runs" if runs else "prior": others}
    if "posterior" in result:
        draws = stored.draws(result)
        layers["posterior"] = {n: marks.strided(draws[n].ravel(), _MOST_DRAWS) for n in names}
    layers["failed"] = failed
    logs = stored.logarithmic(result)
    pairs = combinations(names, min(2, len(names)))
    panels = [partial(_failure_scatter, names=pair, layers=layers, logs=logs) for pair in pairs]
    return canvas.compose(panels, 3 if len(panels) > 1 else 2, 3, note=note)


def workers(result: ResultFile) -> Figure:
    """How many runs were under way over time, and how long each took."""
    if (timeline := run_times(result)) is None:
        raise NothingToPlot("this result has no timed runs")
    starts, seconds = timeline
    unit, size = _unit(float(np.median(seconds)))
    busy = partial(_busy, starts=starts, seconds=seconds)
    lengths = partial(_histogram, title="Length of a run", values=seconds / size, x=unit)
    return canvas.compose([busy, lengths], height=2.3)


def run_times(result: ResultFile) -> tuple[Array, Array] | None:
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


def _failure_scatter(
    axes: Axes, names: tuple[str, ...], layers: dict[str, dict[str, Array]], logs: set[str]
) -> None:
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=False):
        canvas.number_axis(axis, name in logs)
    styles: dict[str, dict[str, object]] = {
        "posterior": {"color": BLUE, "alpha": 0.5},
        "failed": {"color": RED, "marker": "x", "markeredgewidth": 1},
    }
    for row, (label, values) in enumerate(layers.items()):
        x, *y = (marks.strided(values[name], _MOST_DOTS) for name in names)
        height = y[0] if y else np.full(len(x), row)
        marks.points(axes, x, height, label=label, **styles.get(label, {"color": GREY}))
    canvas.titled(axes, "", *names)
    if len(names) == 1:
        marks.row_names(axes, list(layers))
    elif len(axes.figure.axes) == 1:
        canvas.bare_legend(
            axes, loc="lower left", bbox_to_anchor=(0, 1.02), ncols=3, handletextpad=0.1
        )


def _busy(axes: Axes, starts: Array, seconds: Array) -> None:
    """The mean number under way in each short interval, from the work done by its end."""
    times = np.concatenate([starts, starts + seconds])
    order = np.argsort(times, kind="stable")
    under_way = np.cumsum(np.where(order < len(starts), 1, -1))[:-1]
    done = np.append(0, np.cumsum(under_way * np.diff(times[order])))
    edges = np.linspace(0, times.max(), 301)
    busy = np.diff(np.interp(edges, times[order], done)) / edges[1]
    unit, size = _unit(edges[-1])
    marks.steps(axes, edges / size, busy)
    axes.set(xlim=(0, edges[-1] / size), ylim=(0, 1.1 * max(1, busy.max())))
    canvas.number_axis(axes.yaxis, whole=True)
    canvas.titled(axes, "Runs under way", unit)


def _histogram(axes: Axes, title: str, values: Array, x: str) -> None:
    values = values[np.isfinite(values)]
    # Values that differ by round-off cannot be split into bins.
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = 0 if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
    bins = int(np.clip(2 * np.sqrt(len(values)), 8, 50))
    counts, edges = np.histogram(values, bins, (low - margin, high + margin))
    marks.steps(axes, edges, counts)
    canvas.number_axis(axes.yaxis, whole=True)
    canvas.titled(axes, title, x, "runs")


def _series(axes: Axes, title: str, runs: Array, at: Coordinates, own: Array | None) -> None:
    """`own` has the coordinates of each run, where they differ; NaN for a run that has none."""
    if own is None:
        x = at.abscissa(axes, runs.shape[1])
    else:
        x = np.arange(runs.shape[1])
        axes.set_xlabel(canvas.plain(at.name, 50))
    for row, values in enumerate(runs):
        on = x if own is None or np.isnan(own[row]).all() else own[row]
        marks.curve(axes, on, values, color=BLUE, alpha=0.4, linewidth=0.7, rasterized=len(x) > 200)
    canvas.titled(axes, f"{title}: {len(runs)} runs")
