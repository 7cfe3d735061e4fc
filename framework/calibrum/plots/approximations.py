"""Plots of how well surrogates and reducers stood in for the solver."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import marks, stored
from calibrum.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    NothingToPlot,
    Panel,
    compose,
    legend,
    number_axis,
    titled,
)
from calibrum.plots.stored import Names
from calibrum.results.file import Result

_PAIRS = "calibration/held_out_log_likelihood"
_ROUND_ERRORS = {
    "check_error": ("log-likelihood error at fresh runs", BLUE),
    "shift": ("expected shift of the posterior, in sds", ORANGE),
}


def surrogate(result: Result, outputs: Names = None) -> Figure:
    """The surrogate against solver runs that it had not seen. By default, the 4 worst outputs."""
    panels: list[Panel] = []
    note = ""
    if _PAIRS in result and outputs is None:
        panels += _likelihood_panels(result.read(_PAIRS), len(result.summary()["posterior"]))
    paths, errors = stored.parts(result, "surrogate_errors"), result.summary().get("surrogate", {})
    if paths or not panels:
        ranked = sorted(paths, key=lambda name: -(errors[name]["error"] or 0))
        names, note = stored.choose(ranked, outputs, 4, "outputs with a surrogate")
        for name in names:
            found = result.read(paths[name])
            if pairs := found.get("held_out"):
                panels.append(_agreement(name, pairs["solver"], pairs["surrogate"]))
            if np.size(found["error"]) > 1:
                title, along = f"{name}: error over the local sd", stored.along_of(found)
                drawn = marks.field_panels(title, {"": found["error"]}, along)
                panels += marks.with_x_name(drawn, stored.coordinate_name(result, name))
    return compose(panels, note=note and f"{note} These err most.")


def rounds(result: Result) -> Figure:
    """The surrogate's error against the solver runs spent, round by round."""
    history = result.read("calibration/rounds") if "calibration/rounds" in result else {}
    errors = {
        key: np.where(np.isfinite(history[key]) & (history[key] > 0), history[key], np.nan)
        for key in _ROUND_ERRORS
        if key in history
    }
    if "runs" not in history or not any(np.isfinite(part).any() for part in errors.values()):
        raise NothingToPlot("this result was not found in rounds")
    return compose([partial(_rounds, runs=history["runs"], errors=errors)], 1)


def spectra(result: Result) -> Figure:
    """How much each mode of a reduced output, or of reduced measurements, holds."""
    panels: list[Panel] = []
    tables = result.summary().get("reduction", {}).get("tables", {})
    paths = stored.parts(result, "reduction")
    for name, table in tables.items():
        path = f"{paths.get(name)}/spectrum"
        if len(values := result.read(path) if path in result else table.get("spectrum", [])):
            unit = "prior spread, in noise sds"
            panels.append(partial(_spectrum, name=name, of=values, kept=table["to"], unit=unit))
    for name, path in stored.parts(result, "surrogates").items():
        if f"{path}/reduction/shares" in result:
            values, unit = result.read(f"{path}/reduction/shares"), "share of the variance"
            panels.append(partial(_spectrum, name=name, of=values, kept=len(values), unit=unit))
    return compose(panels[:6], note=f"6 of {len(panels):,} reductions." * (len(panels) > 6))


def _likelihood_panels(pairs: Tree, dimension: int) -> list[Panel]:
    """Far from the posterior an error is harmless, so the runs near it get a panel of their own."""
    solver, emulated = pairs["solver"], pairs["surrogate"]
    known = np.isfinite(solver) & np.isfinite(emulated)
    if known.sum() < 2:
        return []
    best = solver[known].max()
    solver, emulated = solver[known] - best, emulated[known] - best
    near = solver >= min(-10 - 2 * dimension, np.sort(solver)[-2])
    close = _agreement("Log-likelihood, relative to the best run", solver[near], emulated[near])
    if near.all():
        return [close]
    return [close, partial(_everywhere, below=-solver, error=emulated - solver)]


def _agreement(title: str, solver: Array, emulated: Array) -> Panel:
    names = "solver", "surrogate"
    return partial(marks.agreement, x=solver, y=emulated, title=title, names=names)


def _everywhere(axes: Axes, below: Array, error: Array) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        number_axis(axis, logarithmic=True)
    marks.points(axes, np.maximum(below, 0.1), np.maximum(np.abs(error), 1e-12), color=BLUE)
    titled(axes, "Its error at every run", "log-likelihood below the best run's", "error")


def _rounds(axes: Axes, runs: Array, errors: dict[str, Array]) -> None:
    number_axis(axes.xaxis, whole=True)
    number_axis(axes.yaxis, logarithmic=True)
    for key, values in errors.items():
        label, colour = _ROUND_ERRORS[key]
        known = np.isfinite(values)
        marks.curve(
            axes, runs[known], values[known], color=colour, label=label, marker="o", markersize=3.5
        )
    titled(axes, "Progress by round", "solver runs")
    legend(axes)


def _spectrum(axes: Axes, name: str, of: Array, kept: int, unit: str) -> None:
    values = np.asarray(of, dtype=float)
    values, modes = np.where(values > 0, values, np.nan), 1 + np.arange(len(values))
    number_axis(axes.xaxis, whole=True)
    number_axis(axes.yaxis, logarithmic=bool(np.isfinite(values).any()))
    marks.points(axes, modes[:kept], values[:kept], color=BLUE)
    marks.points(axes, modes[kept:], values[kept:], color=GREY, alpha=0.5)
    titled(axes, f"{name}: {kept:,} kept", "mode", unit)
