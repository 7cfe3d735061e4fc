"""Plots of the parameters' posterior."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import marks, stored
from calibrum.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    PALE,
    WIDTH,
    Figure,
    NothingToPlot,
    Panel,
    add_axes,
    compose,
    legend,
    number_axis,
    plain,
    styled,
    titled,
)
from calibrum.plots.stored import Names
from calibrum.results.file import Result

_MOST_DRAWS = 40_000
_CELLS = 48
_LEVELS = np.array([0, 0.003, 0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99, 0.997, 1])


def marginals(result: Result, parameters: Names = None) -> Figure:
    """Each parameter's posterior density over its prior's. By default, the 60 that moved most."""
    after, before = stored.draws(result), stored.draws(result, "prior")
    shrinkage, logs = result.summary().get("shrinkage", {}), stored.logarithmic(result)
    ranked = sorted(after, key=lambda name: -abs(shrinkage.get(name) or 0))
    names, note = stored.choose(ranked, parameters, 60, "parameters")
    names = names if parameters else [name for name in after if name in names]
    panels = [
        partial(_marginal, name=n, after=_flat(after[n]), before=before[n][0], log=n in logs)
        for n in names
    ]
    columns = 3 if len(names) in (1, 2, 3, 5, 6, 9) else 4 if len(names) <= 16 else 6
    note = note and f"{note} The data narrowed these most."
    return compose(panels, columns, 2.1 if columns == 3 else 1.5, left=0.2, bottom=0.3, note=note)


def corner(result: Result, parameters: Names = None) -> Figure:
    """The regions that hold 50% and 90% of each pair. By default, the 6 most correlated."""
    draws, logs = stored.draws(result), stored.logarithmic(result)
    ranked = _by_correlation(draws)
    names, note = stored.choose(ranked, parameters, 6, "parameters")
    names = names if parameters else [name for name in draws if name in names]
    if len(names) < 2:
        raise NothingToPlot("a corner plot needs two parameters or more")
    cell, margin = min(2.1, (WIDTH - 1) / len(names)), 0.85
    width, height = cell * len(names), 0.8 * cell * len(names)
    columns = [_Column(_flat(draws[name]), name in logs) for name in names]
    with styled():
        sheet = Figure(figsize=(width + margin, height + margin))
        for row, column in np.transpose(np.tril_indices(len(names))).tolist():
            last, across, up = row == len(names) - 1, columns[column], columns[row]
            place = margin + column * cell, margin - 0.15 + height - (row + 1) * 0.8 * cell
            axes = add_axes(sheet, *place, cell - 0.14, 0.8 * cell - 0.14)
            number_axis(axes.xaxis, across.log)
            if row == column:
                _histogram(axes, across)
            else:
                number_axis(axes.yaxis, up.log)
                _regions(axes, across, up)
            titled(axes, "", names[column] * last, names[row] * (column == 0 < row))
            axes.xaxis.set_visible(last)
            axes.yaxis.set_visible(column == 0 < row)
        sheet.text(0.01, 0.01, note and f"{note} These are the most correlated.", color=GREY)
    return sheet


def correlations(result: Result, parameters: Names = None) -> Figure:
    """The rank correlation of every pair. By default, of the 60 most correlated parameters."""
    draws = stored.draws(result)
    names, note = stored.choose(_by_correlation(draws), parameters, 60, "parameters")
    names = names if parameters else [name for name in draws if name in names]
    if len(names) < 2:
        raise NothingToPlot("correlations need two parameters or more")
    panel = partial(_matrix, names=names, matrix=_correlation({n: draws[n] for n in names}))
    side = float(np.clip(0.15 * len(names), 3, 7.2))
    return compose([panel], 1, side + 1.35, width=side + 2.1, left=1.1, bottom=1, note=note)


def traces(result: Result, parameters: Names = None) -> Figure:
    """Four chains of each parameter, and the autocorrelation. By default, the 3 that mix worst."""
    draws, logs = stored.draws(result), stored.logarithmic(result)
    table = result.summary()["posterior"]
    ranked = sorted(draws, key=lambda name: table[name]["ess"] or 0)
    names, note = stored.choose(ranked, parameters, 3, "parameters")
    panels: list[Panel] = [partial(_trace, name=n, draws=draws[n], log=n in logs) for n in names]
    panels.append(partial(_autocorrelation, draws={name: draws[name] for name in names}))
    return compose(panels, 2, 2.1, note=note and f"{note} These have the fewest effective draws.")


def fields(result: Result, parameters: Names = None) -> Figure:
    """The values of each vector parameter, such as a random field, before and after the data."""
    paths = stored.parts(result, "fields")
    names, note = stored.choose(paths, parameters, 4, "vector parameters")
    panels: list[Panel] = []
    for name in names:
        field = result.read(paths[name])
        along = stored.along_of(field)
        if marks.is_map(field["posterior"]["mean"], along):
            panels += marks.band_panels(name, field["posterior"], along)
        else:
            panels.append(partial(_field, name=name, field=field, along=along))
    return compose(panels, note=note)


class _Column:
    """Draws on the scale of their axis, and the part of that axis to show."""

    def __init__(self, draws: Array, log: bool, margin: float = 0.15) -> None:
        self.log = log
        self.values = self.straight(draws)
        low, high = np.quantile(self.values, [0.001, 0.999])
        margin = margin * (high - low) or 1e-3 * abs(low) or 1.0
        self.limits = low - margin, high + margin

    def straight(self, values: Array) -> Array:
        return np.log(values) if self.log else values

    def shown(self, values: Array) -> Array:
        return np.exp(values) if self.log else values

    def edges(self, count: int) -> Array:
        return np.linspace(*self.limits, count + 1)


def _flat(draws: Array) -> Array:
    return draws[:, :: 1 + draws.size // _MOST_DRAWS].ravel()


def _marginal(axes: Axes, name: str, after: Array, before: Array, log: bool) -> None:
    column = _Column(after, log, margin=0.2)
    knots = np.quantile(column.straight(before), _LEVELS)
    low, high = min(knots[4], column.limits[0]), max(knots[-5], column.limits[1])
    if high - low < 2.5 * np.ptp(column.limits):
        column.limits = low - 0.08 * (high - low), high + 0.08 * (high - low)
    edges = column.edges(_CELLS)
    covered = np.diff(np.clip(edges, knots[0], knots[-1])) / np.diff(edges)
    masses = _blurred(np.diff(np.interp(edges, knots, _LEVELS)))
    prior = covered * masses / np.maximum(_blurred(covered), 1e-300)
    number_axis(axes.xaxis, log)
    x = column.shown((edges[1:] + edges[:-1]) / 2)
    axes.fill_between(x, prior, color=PALE, alpha=0.6, linewidth=0)
    axes.plot(x, prior, color=GREY, linewidth=1, zorder=3, clip_on=False)
    _histogram(axes, column)
    axes.yaxis.set_visible(False)
    titled(axes, name)


def _histogram(axes: Axes, column: _Column) -> None:
    counts, edges = np.histogram(column.values, _CELLS, column.limits)
    edges = column.shown(edges)
    heights = np.repeat(counts / len(column.values), 2)
    axes.fill_between(np.repeat(edges, 2)[1:-1], heights, color=BLUE, alpha=0.75, linewidth=0)
    axes.set_xlim(edges[0], edges[-1])
    axes.set_ylim(bottom=0)
    axes.spines["left"].set_visible(False)


def _regions(axes: Axes, across: _Column, up: _Column) -> None:
    edges = up.edges(_CELLS), across.edges(_CELLS)
    counts = np.histogram2d(up.values, across.values, edges)[0]
    density = _blurred(_blurred(counts).T).T
    # Levels enclose shares of the draws themselves, which blurring would otherwise spread out.
    order = np.argsort(-density, axis=None)
    inside = np.cumsum(counts.ravel()[order]) / counts.sum()
    levels = np.unique(density.ravel()[order][np.searchsorted(inside, [0.9, 0.5])])
    y, x = (c.shown((e[1:] + e[:-1]) / 2) for c, e in zip((up, across), edges, strict=True))
    axes.contourf(x, y, density, [*levels, 2 * density.max()], colors=["#b5d1e9", BLUE])
    axes.set_xlim(*across.shown(edges[1][[0, -1]]))
    axes.set_ylim(*up.shown(edges[0][[0, -1]]))


def _blurred(values: Array) -> Array:
    """Smoothed along the first axis, up to a constant factor."""
    cells = np.arange(len(values))
    return np.exp(-0.5 * ((cells[:, None] - cells) / 1.3) ** 2) @ values


def _correlation(draws: Mapping[str, Array]) -> Array:
    some = [values.ravel()[:: 1 + values.size // 4000] for values in draws.values()]
    ranks = np.array([np.searchsorted(np.sort(values), values) for values in some])
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.atleast_2d(np.corrcoef(ranks)))


def _by_correlation(draws: Mapping[str, Array]) -> list[str]:
    """The names in order of their strongest correlation, so that partners stay together."""
    strength = np.abs(_correlation(draws))
    np.fill_diagonal(strength, 0)
    names = list(draws)
    return [names[i] for i in np.argsort(-strength.max(axis=1).round(12), kind="stable")]


def _matrix(axes: Axes, names: list[str], matrix: Array) -> None:
    image = axes.imshow(matrix, "RdBu_r", vmin=-1, vmax=1, interpolation="none")
    rows = marks.row_names(axes, names, 14)
    axes.set_xticks(rows, [plain(name, 14) for name in names], rotation=90)
    axes.tick_params(length=0, labelsize=8 if len(names) <= 40 else 7)
    axes.spines[:].set_visible(False)
    axes.set_anchor("W")
    scale = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0.25, 0.03, 0.5)))
    scale.set_ticks([-1, 0, 1])


def _trace(axes: Axes, name: str, draws: Array, log: bool) -> None:
    """The chains of least and greatest mean are among those shown, so that a stray one is seen."""
    order = np.argsort(draws.mean(axis=1))
    chains = order[np.unique(np.linspace(0, len(order) - 1, 4).round().astype(int))]
    steps = np.arange(draws.shape[1])[:: 1 + draws.shape[1] // 300]
    number_axis(axes.yaxis, log)
    for chain, colour in zip(chains, COLOURS, strict=False):
        axes.plot(steps, draws[chain, steps], color=colour, linewidth=0.6, alpha=0.75)
    axes.margins(x=0)
    titled(axes, name, "draw")


def _autocorrelation(axes: Axes, draws: Mapping[str, Array]) -> None:
    """About the mean of all chains, so that chains which disagree keep it high."""
    curves = {}
    for name, values in draws.items():
        length = values.shape[1]
        power = np.abs(np.fft.rfft(values[:64] - values[:64].mean(), 2 * length)) ** 2
        covariance = np.fft.irfft(power.mean(axis=0))[: max(1, length // 2)]
        curves[name] = covariance / (covariance[0] or 1)
    reach = max(int(np.argmax(np.append(values < 0.03, True))) for values in curves.values())
    axes.axhline(0, color=PALE, linewidth=0.8)
    for name, values in curves.items():
        shown = values[: max(20, 2 * reach)]
        marks.curve(axes, np.arange(len(shown)), shown, label=plain(name, 14))
    number_axis(axes.xaxis, whole=True)
    titled(axes, "Autocorrelation", "lag")
    legend(axes)


def _field(axes: Axes, name: str, field: Tree, along: Array | None) -> None:
    x = marks.abscissa(axes, along, len(field["prior"]["mean"]))
    marks.band(axes, x, field["prior"], "prior", GREY)
    marks.band(axes, x, field["posterior"], "posterior")
    titled(axes, name, marks.x_name(along))
    legend(axes)
