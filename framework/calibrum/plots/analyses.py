"""Plots of what the analyses found. They go by its keys, so a plugin's analysis is drawn too."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from calibrum import hdf5
from calibrum.arrays import Array, Tree
from calibrum.plots import canvas, marks, stored
from calibrum.plots.canvas import BLUE, INK, PALE_BLUE, Figure, Panel
from calibrum.plots.marks import Coordinates
from calibrum.plots.stored import Names
from calibrum.results.file import ResultFile

MEASURES = {"total": "Sobol index", "index": "HSIC index", "mu_star": "mean absolute effect"}
"""The key by which each sensitivity analysis ranks its factors."""

# More than these would crowd a panel, or the page.
_MOST_BARS = 15
_MOST_CURVES = 8
_MOST_MAPS = 4
_MOST_PANELS = 12


def sensitivity(result: ResultFile, outputs: Names = None, analyses: Names = None) -> Figure:
    """Which inputs move each output, overall and from place to place. By default, of 6 outputs."""
    found, note = _chosen(result, outputs, analyses, ranking=True)
    panels: list[Panel] = []
    longest = 0
    for analysis, output, summary in found:
        key, factors = ranked_factors(summary)
        longest = max(longest, min(len(factors), _MOST_BARS))
        title = f"{output}: {analysis}"
        panels.append(partial(_bars, title=title, summary=summary, key=key, factors=factors))
        maps = _maps(result, analysis, output)
        if key in maps and (first := maps[key][factors[0]]).size > 1:
            at = stored.coordinates(result, output, maps)
            count = 3 if marks.is_map(first.shape, at) else 6
            leaders = {name: maps[key][name] for name in factors[:count]}
            label = f"{output}: {'total index' if key == 'total' else MEASURES[key]}"
            panels += marks.field_panels(label, leaders, at, shares=key == "total")[:_MOST_MAPS]
    return _sheet(panels, outputs, note, max(2.7, 1 + 0.17 * longest))


def statistics(result: ResultFile, outputs: Names = None, analyses: Names = None) -> Figure:
    """Densities, and the moments, quantiles and probabilities of fields. By default, 6 outputs."""
    found, note = _chosen(result, outputs, analyses, ranking=False)
    panels: list[Panel] = []
    for analysis, output, _ in found:
        maps = _maps(result, analysis, output)
        panels += _statistics(output, maps, stored.coordinates(result, output, maps))
    return _sheet(panels, outputs, note, 2.7)


def ranks_factors(summary: Any) -> bool:
    """Whether one output's summary is that of a sensitivity analysis."""
    measure = next((summary[key] for key in MEASURES if key in summary), None)
    return isinstance(measure, dict) and bool(measure) and set(measure) != {"min", "mean", "max"}


def ranked_factors(summary: Tree) -> tuple[str, list[str]]:
    """The key of a sensitivity analysis's measure, and its factors with the strongest first."""
    key = next(key for key in MEASURES if key in summary)
    return key, sorted(summary[key], key=lambda name: -size_of(summary[key][name]))


def analysed(summary: Tree, ranking: bool) -> list[tuple[str, str, Tree]]:
    """Each analysis, output and its summary: of the analyses that rank factors, or of the rest."""
    return [
        (analysis, output, found)
        for analysis, by_output in summary.get("analyses", {}).items()
        for output, found in by_output.items()
        if ranks_factors(found) == ranking
    ]


def _chosen(
    result: ResultFile, outputs: Names, analyses: Names, ranking: bool
) -> tuple[list[tuple[str, str, Tree]], str]:
    found = analysed(result.summary(), ranking)
    kinds, _ = stored.choose(dict.fromkeys(f[0] for f in found), analyses, "analyses", len(found))
    found = [part for part in found if part[0] in kinds]
    names, note = stored.choose(dict.fromkeys(part[1] for part in found), outputs, "outputs", 6)
    return [part for name in names for part in found if part[1] == name], note


def _sheet(panels: list[Panel], asked: Names, note: str, height: float) -> Figure:
    if asked is None and len(panels) > _MOST_PANELS:
        panels, note = panels[:_MOST_PANELS], f"{note} Only the first {_MOST_PANELS} panels."
    return canvas.compose(panels, 2, height, note=note.strip())


def _maps(result: ResultFile, analysis: str, output: str) -> Tree:
    """An analysis's datasets, unread: there may be one large map for every pair of factors."""
    path = f"analyses/{hdf5.escape(analysis)}/{hdf5.escape(output)}"
    return _unread(result.node(path)) if path in result else {}


def _unread(node: Any) -> Any:
    if hasattr(node, "shape"):
        return node
    keys = hdf5.members(node)
    return {name: _unread(node[key]) for name, key in keys.items() if name != "second"}


def size_of(value: Any) -> float:
    """One number for a factor: a field's summary gives its mean."""
    value = value.get("mean") if isinstance(value, dict) else value
    known = [part for part in np.ravel(value) if part is not None]
    return float(np.mean(known)) if known else 0.0


def _bars(axes: Axes, title: str, summary: Tree, key: str, factors: list[str]) -> None:
    shown, box = factors[:_MOST_BARS], axes.get_position()
    indent = 0.016 * np.clip(max(map(len, shown)) - 8, 0, 10) * box.width
    axes.set_position((box.x0 + indent, box.y0, box.width - indent, box.height))
    rows = marks.row_names(axes, shown, 18)

    def sizes(of: Tree) -> list[float]:
        return [size_of(of[name]) for name in shown]

    both = key == "total" and "first" in summary
    axes.barh(rows, sizes(summary[key]), 0.7, color=PALE_BLUE if both else BLUE, label="total")
    if both:
        axes.barh(rows, sizes(summary["first"]), 0.4, color=BLUE, label="first order")
        axes.legend(loc="lower right", frameon=False)
    if key in summary.get("ci_low", {}):
        ends = [sizes(summary[end][key]) for end in ("ci_low", "ci_high")]
        axes.hlines(rows, ends[0], ends[1], color=INK, linewidth=1)
    axes.set_xlim(left=0)
    some = f", top {len(shown)} of {len(factors):,}" if len(factors) > len(shown) else ""
    canvas.titled(axes, title, MEASURES[key] + some)


def _statistics(output: str, maps: Tree, at: Coordinates) -> Iterator[Panel]:
    if "density" in maps and "value" in maps:
        if maps["density"].size == len(maps["density"]):
            parts = [maps["value"], maps["density"]]
            parts += [maps[end]["density"] for end in ("ci_low", "ci_high") if end in maps]
            yield partial(_density, title=f"{output}: density", parts=list(map(np.ravel, parts)))
        maps = {"mode": maps["mode"]} if "mode" in maps else {}
    maps = {key: part for key, part in maps.items() if key not in ("along", "ci_low", "ci_high")}
    if "mean" in maps and "sd" in maps and maps["mean"].size > 1:
        mean, sd = np.asarray(maps["mean"]), np.asarray(maps["sd"])
        if mean.ndim == 1 and not at.spatial:
            band = {"q05": mean - sd, "q50": mean, "q95": mean + sd}
            yield partial(marks.draw_band, title=f"{output}: mean ± sd", of=band, at=at)
            del maps["mean"], maps["sd"]
    quantiles = {k: maps.pop(k) for k in list(maps) if k[:1] == "q" and k[1:2].isdigit()}
    for key, part in (maps | {"quantiles": quantiles}).items():
        series = part if isinstance(part, dict) else {"": part}
        large = ((n, s) for n, s in series.items() if getattr(s, "size", 0) > 1)
        if series := dict(islice(large, _MOST_CURVES)):
            fits = at.along is None or next(iter(series.values())).shape[-1] == len(at.along)
            title, shares = f"{output}: {key}", key == "probability"
            yield from marks.field_panels(title, series, at if fits else Coordinates(), shares)


def _density(axes: Axes, title: str, parts: list[Array]) -> None:
    value, density, *ends = parts
    axes.fill_between(value, density, color=BLUE, alpha=0.15, linewidth=0)
    if ends:
        marks.shade(axes, value, ends[0], ends[1], color=BLUE, alpha=0.3)
    marks.curve(axes, value, density, color=BLUE)
    axes.set_ylim(bottom=0)
    canvas.titled(axes, title, "value")
