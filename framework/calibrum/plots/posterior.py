"""Plots of the parameters' posterior."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots import canvas, marks, stored
from calibrum.plots.canvas import BLUE, GREY, PALE, PALE_BLUE, Figure, NothingToPlot, Panel
from calibrum.plots.marks import Coordinates
from calibrum.plots.stored import Names
from calibrum.results.file import ResultFile

MOST_PAIRED = 6
"""The parameters of a corner plot, whose panels grow with the square of their number."""

# These bound the time that a plot takes.
_MOST_DRAWS = 40_000
_MOST_RANKED = 4000
_MOST_STEPS = 300
_MOST_CHAINS = 64

_BINS = 48
_UNCORRELATED = 0.03
"""The autocorrelation is shown up to twice the lag at which it first falls below this."""
_LEVELS = np.array([0, 0.003, 0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99, 0.997, 1])
"""The prior's density is drawn from these quantiles, which lie closer together in the tails."""


def marginals(result: ResultFile, parameters: Names = None) -> Figure:
    """Each parameter's posterior density over its prior's. By default, the 60 that moved most."""
    after, before = stored.draws(result), stored.draws(result, "prior")
    shrinkage, logs = result.summary().get("shrinkage", {}), stored.logarithmic(result)
    ranked = sorted(after, key=lambda name: -abs(shrinkage.get(name) or 0))
    why = "The data narrowed these most."
    names, note = stored.choose(ranked, parameters, "parameters", 60, why, order=after)
    panels = [
        partial(_marginal, name=n, after=_flat(after[n]), before=before[n][0], log=n in logs)
        for n in names
    ]
    columns = 3 if len(names) in (1, 2, 3, 5, 6, 9) else 4 if len(names) <= 16 else 6
    height = 2.1 if columns == 3 else 1.5
    return canvas.compose(panels, columns, height, left=0.2, bottom=0.3, note=note)


def corner(result: ResultFile, parameters: Names = None) -> Figure:
    """The regions that hold 50% and 90% of each pair. By default, the 6 most correlated."""
    draws, logs = stored.draws(result), stored.logarithmic(result)
    ranked, why = _by_correlation(draws), "These are the most correlated."
    names, note = stored.choose(ranked, parameters, "parameters", MOST_PAIRED, why, order=draws)
    if len(names) < 2:
        raise NothingToPlot("a corner plot needs two parameters or more")
    cell, margin = min(2.1, (canvas.WIDTH - 1) / len(names)), 0.85
    width, height = cell * len(names), 0.8 * cell * len(names)
    scaled = [_Scaled(_flat(draws[name]), name in logs) for name in names]
    with canvas.new_figure(width + margin, height + margin) as sheet:
        for row, column in np.transpose(np.tril_indices(len(names))).tolist():
            across, up = scaled[column], scaled[row]
            place = margin + column * cell, margin - 0.15 + height - (row + 1) * 0.8 * cell
            axes = canvas.add_axes(sheet, *place, cell - 0.14, 0.8 * cell - 0.14)
            canvas.number_axis(axes.xaxis, across.log)
            if row == column:
                _histogram(axes, across)
            else:
                canvas.number_axis(axes.yaxis, up.log)
                _regions(axes, across, up)
            bottom, left = row == len(names) - 1, column == 0 and row > 0
            canvas.titled(axes, "", names[column] if bottom else "", names[row] if left else "")
            axes.xaxis.set_visible(bottom)
            axes.yaxis.set_visible(left)
        sheet.text(0.01, 0.01, note, color=GREY)
    return sheet


def correlations(result: ResultFile, parameters: Names = None) -> Figure:
    """The rank correlation of every pair. By default, of the 60 most correlated parameters."""
    draws = stored.draws(result)
    names, note = stored.choose(_by_correlation(draws), parameters, "parameters", 60, order=draws)
    if len(names) < 2:
        raise NothingToPlot("correlations need two parameters or more")
    panel = partial(_matrix, names=names, matrix=_correlation({n: draws[n] for n in names}))
    side = float(np.clip(0.15 * len(names), 3, 7.2))
    return canvas.compose([panel], 1, side + 1.35, width=side + 2.1, left=1.1, bottom=1, note=note)


def traces(result: ResultFile, parameters: Names = None) -> Figure:
    """Four chains of each parameter, and the autocorrelation. By default, the 3 that mix worst."""
    draws, logs = stored.draws(result), stored.logarithmic(result)
    table = result.summary()["posterior"]
    if all(row["ess"] and row["rhat"] is None for row in table.values()):
        raise canvas.NothingToPlot("this result's draws are independent, and form no chains")
    ranked = sorted(draws, key=lambda name: table[name]["ess"] or 0)
    why = "These have the fewest effective draws."
    names, note = stored.choose(ranked, parameters, "parameters", 3, why)
    panels: list[Panel] = [partial(_trace, name=n, draws=draws[n], log=n in logs) for n in names]
    panels.append(partial(_autocorrelation, draws={name: draws[name] for name in names}))
    return canvas.compose(panels, 2, 2.1, note=note)


def fields(result: ResultFile, parameters: Names = None) -> Figure:
    """The values of each vector parameter, such as a random field, before and after the data."""
    paths = stored.parts(result, "fields")
    names, note = stored.choose(paths, parameters, "vector parameters", 4)
    panels: list[Panel] = []
    for name in names:
        field = result.read(paths[name])
        at = Coordinates(stored.along_of(field))
        if field["posterior"]["mean"].ndim == 2 or at.spatial:
            panels += marks.band_panels(name, field["posterior"], at)
        else:
            panels.append(partial(_field, name=name, field=field, at=at))
    return canvas.compose(panels, note=note)


class _Scaled:
    """Draws on the scale of their axis, and the part of that axis to show."""

    def __init__(self, draws: Array, log: bool, margin: float = 0.15) -> None:
        self.log = log
        self.values = self.transform(draws)
        low, high = np.quantile(self.values, [0.001, 0.999])
        margin = margin * (high - low) or 1e-3 * abs(low) or 1.0
        self.limits = low - margin, high + margin

    def transform(self, values: Array) -> Array:
        return np.log(values) if self.log else values

    def untransform(self, values: Array) -> Array:
        return np.exp(values) if self.log else values

    def edges(self) -> Array:
        return np.linspace(*self.limits, _BINS + 1)


def _flat(draws: Array) -> Array:
    return draws[:, :: 1 + draws.size // _MOST_DRAWS].ravel()


def _marginal(axes: Axes, name: str, after: Array, before: Array, log: bool) -> None:
    scaled = _Scaled(after, log, margin=0.2)
    knots = np.quantile(scaled.transform(before), _LEVELS)
    low, high = min(knots[4], scaled.limits[0]), max(knots[-5], scaled.limits[1])
    if high - low < 2.5 * np.ptp(scaled.limits):
        scaled.limits = low - 0.08 * (high - low), high + 0.08 * (high - low)
    edges = scaled.edges()
    covered = np.diff(np.clip(edges, knots[0], knots[-1])) / np.diff(edges)
    masses = _blurred(np.diff(np.interp(edges, knots, _LEVELS)))
    prior = covered * masses / np.maximum(_blurred(covered), 1e-300)
    canvas.number_axis(axes.xaxis, log)
    x = scaled.untransform((edges[1:] + edges[:-1]) / 2)
    axes.fill_between(x, prior, color=PALE, alpha=0.6, linewidth=0)
    axes.plot(x, prior, color=GREY, linewidth=1, zorder=3, clip_on=False)
    _histogram(axes, scaled)
    axes.yaxis.set_visible(False)
    canvas.titled(axes, name)


def _histogram(axes: Axes, scaled: _Scaled) -> None:
    counts, edges = np.histogram(scaled.values, _BINS, scaled.limits)
    edges = scaled.untransform(edges)
    marks.steps(axes, edges, counts / len(scaled.values))
    axes.set_xlim(edges[0], edges[-1])
    axes.spines["left"].set_visible(False)


def _regions(axes: Axes, across: _Scaled, up: _Scaled) -> None:
    edges = up.edges(), across.edges()
    counts = np.histogram2d(up.values, across.values, edges)[0]
    density = _blurred(_blurred(counts).T).T
    # Levels enclose shares of the draws themselves, which blurring would otherwise spread out.
    order = np.argsort(-density, axis=None)
    inside = np.cumsum(counts.ravel()[order]) / counts.sum()
    levels = np.unique(density.ravel()[order][np.searchsorted(inside, [0.9, 0.5])])
    y, x = (c.untransform((e[1:] + e[:-1]) / 2) for c, e in zip((up, across), edges, strict=True))
    axes.contourf(x, y, density, [*levels, 2 * density.max()], colors=[PALE_BLUE, BLUE])
    axes.set_xlim(*across.untransform(edges[1][[0, -1]]))
    axes.set_ylim(*up.untransform(edges[0][[0, -1]]))


def _blurred(values: Array) -> Array:
    """Smoothed along the first axis, up to a constant factor."""
    cells = np.arange(len(values))
    return np.exp(-0.5 * ((cells[:, None] - cells) / 1.3) ** 2) @ values


def _correlation(draws: Mapping[str, Array]) -> Array:
    some = [marks.strided(values.ravel(), _MOST_RANKED) for values in draws.values()]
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
    axes.set_xticks(rows, [canvas.plain(name, 14) for name in names], rotation=90)
    axes.tick_params(length=0, labelsize=8 if len(names) <= 40 else 7)
    axes.spines[:].set_visible(False)
    axes.set_anchor("W")
    scale = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0.25, 0.03, 0.5)))
    scale.set_ticks([-1, 0, 1])


def _trace(axes: Axes, name: str, draws: Array, log: bool) -> None:
    """The chains of least and greatest mean are among those shown, so that a stray one is seen."""
    order = np.argsort(draws.mean(axis=1))
    chains = order[np.unique(np.linspace(0, len(order) - 1, 4).round().astype(int))]
    steps = marks.strided(np.arange(draws.shape[1]), _MOST_STEPS)
    canvas.number_axis(axes.yaxis, log)
    for chain, colour in zip(chains, canvas.COLOURS, strict=False):
        axes.plot(steps, draws[chain, steps], color=colour, linewidth=0.6, alpha=0.75)
    axes.margins(x=0)
    canvas.titled(axes, name, "draw")


def _autocorrelation(axes: Axes, draws: Mapping[str, Array]) -> None:
    """About the mean of all chains, so that chains which disagree keep it high."""
    curves = {}
    for name, values in draws.items():
        chains, length = values[:_MOST_CHAINS], values.shape[1]
        power = np.abs(np.fft.rfft(chains - chains.mean(), 2 * length)) ** 2
        covariance = np.fft.irfft(power.mean(axis=0))[: max(1, length // 2)]
        curves[name] = covariance / (covariance[0] or 1)
    lag = max(int(np.argmax(np.append(part < _UNCORRELATED, True))) for part in curves.values())
    axes.axhline(0, color=PALE, linewidth=0.8)
    for name, values in curves.items():
        shown = values[: max(20, 2 * lag)]
        marks.curve(axes, np.arange(len(shown)), shown, label=canvas.plain(name, 14))
    canvas.number_axis(axes.xaxis, whole=True)
    canvas.titled(axes, "Autocorrelation", "lag")
    canvas.legend(axes)


def _field(axes: Axes, name: str, field: Tree, at: Coordinates) -> None:
    x = at.abscissa(axes, len(field["prior"]["mean"]))
    marks.band(axes, x, field["prior"], "prior", GREY)
    marks.band(axes, x, field["posterior"], "posterior")
    canvas.titled(axes, name)
    canvas.legend(axes)
