"""Plots of the measurements, and of the model's outputs under the posterior."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import marks, stored
from calibrum.plots.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    Figure,
    Panel,
    compose,
    legend,
    titled,
)
from calibrum.plots.stored import Names
from calibrum.results.file import Result

_MOST_FEATURES = 14
_LONGEST_LIST = 30


def fit(result: Result, observations: Names = None) -> Figure:
    """Measurements with their predictive bands, and residuals. By default, the 6 worst tables."""
    summary, fits = result.summary(), stored.parts(result, "fit")
    tests = summary.get("fit", {}).get("observations", {})
    tables = list(dict.fromkeys([*stored.parts(result, "observations"), *fits]))
    ranked = sorted(tables, key=lambda name: -(tests.get(name, {}).get("spread") or 0))
    names, note = stored.choose(ranked, observations, 6, "observation tables")
    names = names if observations else [name for name in tables if name in names]
    reduced = summary.get("reduction", {}).get("tables", {})
    panels: list[Panel] = []
    for name in names:
        found = result.read(fits[name]) if name in fits else None
        x_name = stored.coordinate_name(result, name)
        features = list(summary.get("features", {}).get(name, {}).get("measured", {}))
        if found is None or name in reduced:
            panels += marks.with_x_name(_before_reduction(result, name), x_name)
            if found:
                title = f"{name}: residuals of the values kept"
                panels.append(partial(_residuals, title=title, of=found["whitened"], along=None))
        elif 0 < len(features) <= _MOST_FEATURES:
            panels.append(partial(_features, name=name, found=found, features=features))
        else:
            panels += marks.with_x_name(_whole(name, found), x_name)
    return compose(panels, note=note and f"{note} These fit worst.")


def predictions(result: Result, outputs: Names = None) -> Figure:
    """The posterior band of each output of several values, measured or not. By default, 6."""
    paths = stored.parts(result, "predictive")
    means = {name: f"{path}/mean" for name, path in paths.items()}
    large = [name for name, path in means.items() if path in result and result.node(path).size > 1]
    names, note = stored.choose(large, outputs, 6, "outputs of several values")
    panels: list[Panel] = []
    for name in names:
        found = result.read(paths[name])
        bands = marks.band_panels(name, found, stored.along_of(found))
        panels += marks.with_x_name(bands, stored.coordinate_name(result, name))
    return compose(panels, note=note)


def discrepancy(result: Result, observations: Names = None) -> Figure:
    """The model with and without its inferred error, and that error alone."""
    paths, measured = (stored.parts(result, group) for group in ("discrepancy", "observations"))
    names, note = stored.choose(paths, observations, 4, "tables with model error")
    panels: list[Panel] = []
    for name in names:
        found = result.read(paths[name])
        along = stored.along_of(found)
        drawn = marks.band_panels(f"{name}: model error", found["discrepancy"], along)
        if not marks.is_spatial(along):
            data = result.read(measured[name])
            drawn.insert(0, partial(_corrected, name=name, found=found, along=along, data=data))
        panels += marks.with_x_name(drawn, stored.coordinate_name(result, name))
    return compose(panels, note=note)


def _whole(name: str, found: Tree) -> Iterator[Panel]:
    along, observed = stored.along_of(found), found["observed"]
    if marks.is_spatial(along) or (along is None and len(observed) > _LONGEST_LIST):
        yield _against_measured(name, observed, found["model"]["mean"])
    else:
        yield partial(_bands, name=name, found=found, along=along, at=along)
    if marks.is_spatial(along):
        title = f"{name}: residuals, in noise sds"
        yield partial(marks.draw_map, title=title, values=found["whitened"], along=along)
    else:
        yield partial(_residuals, title=f"{name}: residuals", of=found["whitened"], along=along)


def _before_reduction(result: Result, name: str) -> list[Panel]:
    """All the measurements of a reduced table against the output's band, if they pair up."""
    table = stored.settings(result)["observations"].get(name, {})
    path = stored.parts(result, "predictive").get(table.get("output", name))
    if not table or not path or name in result.summary().get("features", {}):
        return []
    model, data = result.read(path), result.read(stored.parts(result, "observations")[name])
    along, at, observed = stored.along_of(model), stored.along_of(data), data["values"]
    model = {key: model[key][table.get("select", ...)] for key in ("mean", "q05", "q50", "q95")}
    paired = model["mean"].size == len(observed) and (along is None or np.array_equal(along, at))  # type: ignore[arg-type]
    if paired and along is None:
        along, model = at, {key: values.ravel() for key, values in model.items()}
    if at is not None and along is not None and along.ndim == at.ndim == model["mean"].ndim == 1:
        found = {"model": model, "observed": observed}
        return [partial(_bands, name=name, found=found, along=along, at=at)]
    return [_against_measured(name, observed, model["mean"].ravel())] if paired else []


def _against_measured(name: str, observed: Array, predicted: Array) -> Panel:
    names = "predicted", "measured"
    return partial(marks.agreement, x=predicted, y=observed, title=name, names=names)


def _bands(axes: Axes, name: str, found: Tree, along: Array | None, at: Array | None) -> None:
    model, observed = found["model"], found["observed"]
    x = marks.abscissa(axes, along, len(observed))
    dense = {"color": GREY, "zorder": 0.5} if len(observed) > 300 else {"color": INK, "zorder": 3}
    marks.points(axes, x if at is None else at, observed, label="measured", **dense)
    marks.band(axes, x, model, "model")
    if noisy := found.get("replicated"):
        marks.shade(axes, x, noisy["q05"], noisy["q95"], color=BLUE, alpha=0.13, label="with noise")
    titled(axes, name, marks.x_name(along))
    legend(axes)


def _residuals(axes: Axes, title: str, of: Array, along: Array | None) -> None:
    axes.axhspan(-2, 2, color=PALE, alpha=0.3, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.7)
    marks.points(axes, marks.abscissa(axes, along, len(of)), of, color=BLUE)
    reach = max(3.0, 1.1 * np.abs(of[np.isfinite(of)]).max(initial=0))
    axes.set_ylim(-reach, reach)
    titled(axes, title, marks.x_name(along), "noise sds")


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
    titled(axes, name, "predicted minus measured, in sds")


def _corrected(axes: Axes, name: str, found: Tree, along: Array | None, data: Tree) -> None:
    x = marks.abscissa(axes, along, len(found["model"]["mean"]))
    at = stored.along_of(data)
    at = np.arange(len(data["values"])) if at is None else at
    marks.points(axes, at, data["values"], color=INK, zorder=3, label="measured")
    marks.band(axes, x, found["model"], "model", ORANGE)
    marks.band(axes, x, found["corrected"], "with its error")
    titled(axes, name, marks.x_name(along))
    legend(axes)
