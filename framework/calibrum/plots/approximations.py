"""Plots of how well surrogates and reducers stood in for the solver."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import canvas, marks, stored
from calibrum.plots.canvas import BLUE, GREY, ORANGE, Figure, NothingToPlot, Panel
from calibrum.plots.stored import Names
from calibrum.results.file import ResultFile

_MOST_SPECTRA = 6
"""More panels than this would crowd the page."""
_PAIRS = "calibration/held_out_log_likelihood"
_AXES = "solver", "surrogate"
_ROUND_ERRORS = {
    "check_error": ("log-likelihood error at fresh runs", BLUE),
    "shift": ("expected shift of the posterior, in sds", ORANGE),
}


def surrogate(result: ResultFile, outputs: Names = None) -> Figure:
    """The surrogate against solver runs that it had not seen. By default, the 4 worst outputs."""
    panels: list[Panel] = []
    note = ""
    if _PAIRS in result and outputs is None:
        panels += _likelihood_panels(result.read(_PAIRS), len(result.summary()["posterior"]))
    paths, errors = stored.parts(result, "surrogate_errors"), result.summary().get("surrogate", {})
    if paths or not panels:
        ranked = sorted(paths, key=lambda name: -(errors[name]["error"] or 0))
        why = "These err most."
        names, note = stored.choose(ranked, outputs, "outputs with a surrogate", 4, why)
        for name in names:
            found = result.read(paths[name])
            if pairs := found.get("held_out"):
                solver, emulated = pairs["solver"], pairs["surrogate"]
                panels.append(marks.agreement_panel(name, solver, emulated, _AXES))
            if np.size(found["error"]) > 1:
                title = f"{name}: error over the local sd"
                at = stored.coordinates(result, name, found)
                panels += marks.field_panels(title, {"": found["error"]}, at)
    return canvas.compose(panels, note=note)


def rounds(result: ResultFile) -> Figure:
    """The surrogate's error against the solver runs spent, round by round."""
    history = result.read("calibration/rounds") if "calibration/rounds" in result else {}
    errors = {
        key: np.where(np.isfinite(history[key]) & (history[key] > 0), history[key], np.nan)
        for key in _ROUND_ERRORS
        if key in history
    }
    if "runs" not in history or not any(np.isfinite(part).any() for part in errors.values()):
        raise NothingToPlot("this result was not found in rounds")
    return canvas.compose([partial(_rounds, runs=history["runs"], errors=errors)], 1)


def spectra(result: ResultFile) -> Figure:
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
    note = f"{_MOST_SPECTRA} of {len(panels):,} reductions." if len(panels) > _MOST_SPECTRA else ""
    return canvas.compose(panels[:_MOST_SPECTRA], note=note)


def _likelihood_panels(pairs: Tree, dimension: int) -> list[Panel]:
    """Far from the posterior an error is harmless, so the runs near it get a panel of their own."""
    solver, emulated = pairs["solver"], pairs["surrogate"]
    known = np.isfinite(solver) & np.isfinite(emulated)
    if known.sum() < 2:
        return []
    best = solver[known].max()
    solver, emulated = solver[known] - best, emulated[known] - best
    # A posterior draw lies about dimension / 2 below the best, so this is a generous margin.
    near = solver >= min(-10 - 2 * dimension, np.sort(solver)[-2])
    title = "Log-likelihood, relative to the best run"
    close = marks.agreement_panel(title, solver[near], emulated[near], _AXES)
    if near.all():
        return [close]
    return [close, partial(_error_at_every_run, below=-solver, error=emulated - solver)]


def _error_at_every_run(axes: Axes, below: Array, error: Array) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        canvas.number_axis(axis, logarithmic=True)
    marks.points(axes, np.maximum(below, 0.1), np.maximum(np.abs(error), 1e-12), color=BLUE)
    canvas.titled(axes, "Its error at every run", "log-likelihood below the best run's", "error")


def _rounds(axes: Axes, runs: Array, errors: dict[str, Array]) -> None:
    canvas.number_axis(axes.xaxis, whole=True)
    canvas.number_axis(axes.yaxis, logarithmic=True)
    for key, values in errors.items():
        label, colour = _ROUND_ERRORS[key]
        known = np.isfinite(values)
        marks.curve(
            axes, runs[known], values[known], color=colour, label=label, marker="o", markersize=3.5
        )
    canvas.titled(axes, "Progress by round", "solver runs")
    canvas.legend(axes)


def _spectrum(axes: Axes, name: str, of: Array, kept: int, unit: str) -> None:
    values = np.asarray(of, dtype=float)
    values, modes = np.where(values > 0, values, np.nan), 1 + np.arange(len(values))
    canvas.number_axis(axes.xaxis, whole=True)
    canvas.number_axis(axes.yaxis, logarithmic=bool(np.isfinite(values).any()))
    marks.points(axes, modes[:kept], values[:kept], color=BLUE)
    marks.points(axes, modes[kept:], values[kept:], color=GREY, alpha=0.5)
    canvas.titled(axes, f"{name}: {kept:,} kept", "mode", unit)
