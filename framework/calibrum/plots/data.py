"""Plots of the measurements, and of the model's outputs under the posterior."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import canvas, marks, stored
from calibrum.plots.canvas import BLUE, GREY, INK, ORANGE, PALE, Figure, Panel
from calibrum.plots.marks import Coordinates
from calibrum.plots.stored import Names
from calibrum.results.file import ResultFile

_MOST_FEATURES = 14
"""The rows of more features than this do not fit in a panel."""
_MOST_BY_INDEX = 30
"""More measurements than this, with no coordinates, are plotted against their predictions."""
_AXES = "predicted", "measured"


def fit(result: ResultFile, observations: Names = None) -> Figure:
    """Measurements with their predictive bands, and residuals. By default, the 6 worst tables."""
    summary, fits = result.summary(), stored.parts(result, "fit")
    tests = summary.get("fit", {}).get("observations", {})
    tables = list(dict.fromkeys([*stored.parts(result, "observations"), *fits]))
    ranked = sorted(tables, key=lambda name: -(tests.get(name, {}).get("spread") or 0))
    why = "These fit worst."
    names, note = stored.choose(ranked, observations, "observation tables", 6, why, order=tables)
    reduced = summary.get("reduction", {}).get("tables", {})
    panels: list[Panel] = []
    for name in names:
        found = result.read(fits[name]) if name in fits else None
        features = list(summary.get("features", {}).get(name, {}).get("measured", {}))
        if found is None or name in reduced:
            panels += _before_reduction(result, name)
            if found:
                title = f"{name}: residuals of the values kept"
                panels.append(partial(_residuals, title=title, found=found, at=Coordinates()))
        elif 0 < len(features) <= _MOST_FEATURES:
            panels.append(partial(_features, name=name, found=found, features=features))
        else:
            panels += _unreduced(name, found, stored.coordinates(result, name, found))
    return canvas.compose(panels, note=note)


def predictions(result: ResultFile, outputs: Names = None) -> Figure:
    """The posterior band of each output of several values, measured or not. By default, 6."""
    paths = stored.parts(result, "predictive")
    means = {name: f"{path}/mean" for name, path in paths.items()}
    large = [name for name, path in means.items() if path in result and result.node(path).size > 1]
    names, note = stored.choose(large, outputs, "outputs of several values", 6)
    panels: list[Panel] = []
    for name in names:
        found = result.read(paths[name])
        at = stored.coordinates(result, name, found)
        panels += marks.band_panels(name, found, at)
    return canvas.compose(panels, note=note)


def discrepancy(result: ResultFile, observations: Names = None) -> Figure:
    """The model with and without its inferred error, and that error alone."""
    paths = stored.parts(result, "discrepancy")
    names, note = stored.choose(paths, observations, "tables with model error", 4)
    panels: list[Panel] = []
    for name in names:
        found = result.read(paths[name])
        at = stored.coordinates(result, name, found)
        if not at.spatial:
            data = result.read(stored.parts(result, "observations")[name])
            panels.append(partial(_corrected, name=name, found=found, at=at, data=data))
        panels += marks.band_panels(f"{name}: model error", found["discrepancy"], at)
    return canvas.compose(panels, note=note)


def _unreduced(name: str, found: Tree, at: Coordinates) -> Iterator[Panel]:
    observed = found["observed"]
    if at.spatial or (at.along is None and len(observed) > _MOST_BY_INDEX):
        yield marks.agreement_panel(name, found["model"]["mean"], observed, _AXES)
    else:
        yield partial(_bands, name=name, found=found, at=at, data_at=at.along)
    if at.spatial:
        title = f"{name}: residuals, in noise sds"
        yield partial(marks.draw_map, title=title, values=found["whitened"], at=at)
    else:
        yield partial(_residuals, title=f"{name}: residuals", found=found, at=at)


def _before_reduction(result: ResultFile, name: str) -> list[Panel]:
    """All the measurements of a reduced table against the output's band, if they pair up."""
    table = stored.settings(result)["observations"].get(name, {})
    path = stored.parts(result, "predictive").get(table.get("output", name))
    if not table or not path or name in result.summary().get("features", {}):
        return []
    model, data = result.read(path), result.read(stored.parts(result, "observations")[name])
    at, data_at = stored.coordinates(result, name, model), stored.along_of(data)
    observed = data["values"]
    model = {key: model[key][table.get("select", ...)] for key in ("mean", "q05", "q50", "q95")}
    aligned = at.along is None or (data_at is not None and np.array_equal(at.along, data_at))
    paired = aligned and model["mean"].size == len(observed)
    if paired and at.along is None:
        at, model = replace(at, along=data_at), {k: part.ravel() for k, part in model.items()}
    if all(part is not None and part.ndim == 1 for part in (at.along, data_at, model["mean"])):
        found = {"model": model, "observed": observed}
        return [partial(_bands, name=name, found=found, at=at, data_at=data_at)]
    return [marks.agreement_panel(name, model["mean"].ravel(), observed, _AXES)] if paired else []


def _bands(axes: Axes, name: str, found: Tree, at: Coordinates, data_at: Array | None) -> None:
    observed = found["observed"]
    x = at.abscissa(axes, len(observed))
    # Many measurements would hide the bands, so they go behind them.
    style = {"color": GREY, "zorder": 0.5} if len(observed) > 300 else {"color": INK, "zorder": 3}
    marks.points(axes, x if data_at is None else data_at, observed, label="measured", **style)
    marks.band(axes, x, found["model"], "model")
    if noisy := found.get("replicated"):
        marks.shade(axes, x, noisy["q05"], noisy["q95"], color=BLUE, alpha=0.13, label="with noise")
    canvas.titled(axes, name)
    canvas.legend(axes)


def _residuals(axes: Axes, title: str, found: Tree, at: Coordinates) -> None:
    whitened = found["whitened"]
    axes.axhspan(-2, 2, color=PALE, alpha=0.3, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.7)
    marks.points(axes, at.abscissa(axes, len(whitened)), whitened, color=BLUE)
    limit = max(3.0, 1.1 * np.abs(whitened[np.isfinite(whitened)]).max(initial=0))
    axes.set_ylim(-limit, limit)
    canvas.titled(axes, title, y="noise sds")


def _features(axes: Axes, name: str, found: Tree, features: list[str]) -> None:
    """Features differ in units, so each is shown about its measurement, in predictive sds."""
    observed, box = found["observed"], axes.get_position()
    axes.set_position((box.x0 + 0.28 * box.width, box.y0, 0.72 * box.width, box.height))
    labels = [f"{feature} {value:.3g}" for feature, value in zip(features, observed, strict=True)]
    rows = marks.row_names(axes, labels, 24)
    for key, alpha in (("replicated", 0.2), ("model", 0.8)):
        ends = [(found[key][q] - observed) / found["replicated"]["sd"] for q in ("q05", "q95")]
        axes.hlines(rows, ends[0], ends[1], color=BLUE, alpha=alpha, linewidth=8)
    axes.axvline(0, color=INK, linewidth=1)
    canvas.titled(axes, name, "predicted minus measured, in sds")


def _corrected(axes: Axes, name: str, found: Tree, at: Coordinates, data: Tree) -> None:
    x = at.abscissa(axes, len(found["model"]["mean"]))
    data_at = stored.along_of(data)
    data_at = np.arange(len(data["values"])) if data_at is None else data_at
    marks.points(axes, data_at, data["values"], color=INK, zorder=3, label="measured")
    marks.band(axes, x, found["model"], "model", ORANGE)
    marks.band(axes, x, found["corrected"], "with its error")
    canvas.titled(axes, name)
    canvas.legend(axes)
