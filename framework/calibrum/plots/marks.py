"""Curves, bands, points and maps whose size on the page does not grow with their data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from calibrum.arrays import Array, Tree
from calibrum.plots.canvas import BLUE, GREY, Panel, legend, number_axis, plain, titled

# These bound the size of a picture, and the time that it takes to draw.
_MOST_VERTICES = 600
_MOST_VECTOR_POINTS = 300
_MOST_POINTS = 200_000
_MOST_PIXELS = 300
_MOST_SCATTERED = 1500

_FEW_POINTS = 3
"""A curve through so few points is hard to see, so each point is marked."""
_FEW_ROWS = 4
"""So few rows make a poor map, so each is drawn as a curve."""
_TWO_SIGNED = 0.2
"""A map's colours centre on zero if its lesser sign reaches this share of its greater."""


@dataclass(frozen=True)
class Coordinates:
    """Where the values of an output lie."""

    along: Array | None = None
    """Shape (m,); (m, k) for points in two or more dimensions; or None if values only count up."""
    name: str = "coordinate"

    @property
    def spatial(self) -> bool:
        return self.along is not None and self.along.ndim == 2

    def abscissa(self, axes: Axes, count: int) -> Array:
        """Label the horizontal axis, and return the positions of `count` values on it."""
        axes.set_xlabel("index" if self.along is None else plain(self.name, 50))
        if self.along is None:
            number_axis(axes.xaxis, whole=True)
            return np.arange(count, dtype=float)
        low, middle, high = np.quantile(self.along, [0, 0.5, 1])
        crowded_towards_zero = low > 0 and high > 100 * low and middle < 0.15 * high
        number_axis(axes.xaxis, logarithmic=crowded_towards_zero)
        return self.along


def strided(values: Array, most: int) -> Array:
    """Evenly spaced rows of `values`, no more than `most` of them."""
    return values[:: 1 + len(values) // most]


def curve(axes: Axes, x: Array, y: Array, **style: Any) -> None:
    """A line. A long one keeps the least and the greatest value of each short stretch."""
    x, low, high = _envelope(x, y, y)
    if len(x) < len(y):
        x, low = np.repeat(x, 2), np.column_stack([low, high]).ravel()
    usual: dict[str, Any] = {"marker": "o", "markersize": 3} if len(x) <= _FEW_POINTS else {}
    axes.plot(x, low, **usual | style)


def shade(axes: Axes, x: Array, low: Array, high: Array, **style: Any) -> None:
    """The area between two curves, or a bar at each of a few points."""
    if len(np.unique(x)) <= _FEW_POINTS:
        axes.vlines(x, low, high, linewidth=9, **style)
    else:
        axes.fill_between(*_envelope(x, low, high), linewidth=0, **style)


def band(axes: Axes, x: Array, of: Mapping[str, Array], label: str, colour: str = BLUE) -> None:
    """A median with its central 90%."""
    shade(axes, x, of["q05"], of["q95"], color=colour, alpha=0.28, label=label)
    curve(axes, x, of["q50"], color=colour, linewidth=1.1)


def steps(axes: Axes, edges: Array, heights: Array) -> None:
    """The bars of a histogram, as one shape."""
    x, y = np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)
    axes.fill_between(x, y, color=BLUE, alpha=0.75, linewidth=0)
    axes.set_ylim(bottom=0)


def points(axes: Axes, x: Array, y: Array, **style: Any) -> None:
    """Dots. Many of them are drawn smaller, and as one picture."""
    many = len(x) > _MOST_VECTOR_POINTS
    usual: dict[str, Any] = {
        "marker": "o",
        "markersize": float(np.clip(40 / np.sqrt(len(x) + 1), 1.2, 3.8)),
        "markeredgewidth": 0,
        "alpha": 0.5 if many else 0.9,
    }
    x, y = strided(x, _MOST_POINTS), strided(y, _MOST_POINTS)
    axes.plot(x, y, linestyle="none", rasterized=many, **usual | style)


def agreement_panel(title: str, x: Array, y: Array, names: tuple[str, str]) -> Panel:
    """Pairs that should be equal, with the line on which they would be."""

    def draw(axes: Axes) -> None:
        known = np.isfinite(x) & np.isfinite(y)
        ends = np.quantile(x[known], [0, 1]) if known.any() else []
        axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=3)
        points(axes, x, y, color=BLUE)
        titled(axes, title, *names)

    return draw


def row_names(axes: Axes, names: Sequence[str], most: int = 16) -> Array:
    """Label rows from the top down, and return their positions."""
    rows = np.arange(len(names))
    axes.set_yticks(rows, [plain(name, most) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return rows


def is_map(shape: tuple[int, ...], at: Coordinates) -> bool:
    """Whether an output is drawn as maps, and not as curves."""
    return at.spatial or (len(shape) > 1 and shape[-2] > _FEW_ROWS)


def _slices(shape: tuple[int, ...], at: Coordinates) -> list[tuple[str, tuple[int, ...]]]:
    """A title's suffix and an index for each curve or map, if they are few; else for the middle."""
    leading = shape[:-2] if is_map(shape, at) and not at.spatial else shape[:-1]
    few = np.prod(leading) <= _FEW_ROWS
    indices = list(np.ndindex(leading)) if few else [tuple(size // 2 for size in leading)]
    return [(str(list(index)) if np.prod(leading) > 1 else "", index) for index in indices]


def field_panels(title: str, series: Tree, at: Coordinates, shares: bool = False) -> list[Panel]:
    """Like arrays as curves in one panel, or as a map each. `shares` lie between 0 and 1."""
    panels: list[Panel] = []
    shape = next(iter(series.values())).shape
    for suffix, index in _slices(shape, at):
        parts = {name: np.asarray(values[index]) for name, values in series.items()}
        if not is_map(shape, at):
            panels.append(partial(_curves, title=title + suffix, series=parts, at=at))
            continue
        for name, part in parts.items():
            label = f"{title}{suffix}: {name}" if name else title + suffix
            panels.append(partial(draw_map, title=label, values=part, at=at, shares=shares))
    return panels


def band_panels(title: str, of: Mapping[str, Array], at: Coordinates) -> list[Panel]:
    """A band as a curve with its central 90%, or as maps of its mean and sd."""
    panels: list[Panel] = []
    for suffix, index in _slices(of["mean"].shape, at):
        part = {key: of[key][index] for key in ("mean", "sd", "q05", "q50", "q95")}
        if is_map(of["mean"].shape, at):
            panels += field_panels(title + suffix, {k: part[k] for k in ("mean", "sd")}, at)
        else:
            panels.append(partial(draw_band, title=title + suffix, of=part, at=at))
    return panels


def draw_band(axes: Axes, title: str, of: Mapping[str, Array], at: Coordinates) -> None:
    """A whole panel that shows one band."""
    band(axes, at.abscissa(axes, len(of["q50"])), of, "central 90%")
    titled(axes, title)


def draw_map(axes: Axes, title: str, values: Array, at: Coordinates, shares: bool = False) -> None:
    """Values (rows, columns), or (m,) at points (m, k) seen along all but their first two axes."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    style: dict[str, Any] = {"cmap": "viridis", "vmin": low, "vmax": high, "rasterized": True}
    if shares:
        style |= {"cmap": "YlGnBu", "vmin": 0, "vmax": 1}
    elif low < 0 < high and min(-low, high) > _TWO_SIGNED * max(-low, high):
        style |= {"cmap": "RdBu_r", "vmin": min(low, -high), "vmax": max(-low, high)}
    x, y, grid = _gridded(values, at.along)
    drawn: Any
    if grid is None:
        drawn = axes.scatter(x, y, min(60, 25_000 / len(x)), values, linewidths=0, **style)
    else:
        down, across = (slice(None, None, 1 + size // _MOST_PIXELS) for size in grid.shape)
        drawn = axes.pcolormesh(x[across], y[down], grid[down, across], shading="nearest", **style)
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, 0.8 * box.width, box.height))
    scale = axes.figure.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.045, 1)))
    scale.ax.spines["outline"].set_visible(False)
    scale.ax.tick_params(labelsize=8, length=0, labelcolor=GREY)
    number_axis(scale.ax.yaxis)
    titled(axes, title)


def _gridded(values: Array, along: Array | None) -> tuple[Array, Array, Array | None]:
    """Positions and a grid (y, x) of values; or every point's position and None, if few."""
    if values.ndim == 2:
        rows, columns = map(np.arange, values.shape)
        x = columns if along is None else along
        order = np.argsort(x)
        return x[order], rows, values[:, order]
    assert along is not None
    (x, column), (y, row) = (np.unique(along[:, axis], return_inverse=True) for axis in (0, 1))
    if not (min(len(x), len(y)) > 1 and len(values) <= len(x) * len(y) <= 2 * len(values)):
        few = len(values) <= _MOST_SCATTERED or min(len(x), len(y)) == 1
        return (along[:, 0], along[:, 1], None) if few else _nearest(values, along[:, :2])
    grid = np.full((len(y), len(x)), np.nan)
    grid[row, column] = values
    return x, y, grid


def _nearest(values: Array, places: Array) -> tuple[Array, Array, Array]:
    """Each pixel takes its nearest point's value, unless it lies in a hole among the points."""
    from scipy.spatial import KDTree

    low, size = places.min(axis=0), np.ptp(places, axis=0)
    tree = KDTree((places - low) / size, balanced_tree=False)
    x, y = np.linspace(0, 1, 200), np.linspace(0, 1, 130)
    distances, nearest = tree.query(np.stack(np.meshgrid(x, y), axis=-1))
    spacing = tree.query(tree.data[nearest], k=[8])[0][..., 0]
    grid = np.where(distances <= np.maximum(2 * spacing, y[1]), values[nearest], np.nan)
    return low[0] + size[0] * x, low[1] + size[1] * y, grid


def _curves(axes: Axes, title: str, series: Mapping[str, Array], at: Coordinates) -> None:
    x = at.abscissa(axes, len(next(iter(series.values()))))
    for name, values in series.items():
        curve(axes, x, values, label=plain(name, 14))
    titled(axes, title)
    if any(series):
        legend(axes, 4)


def _envelope(x: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Sorted by x. If there are many, the extremes of stretches that hold equally many."""
    order = np.argsort(x, kind="stable")
    x, low, high = x[order], low[order], high[order]
    if len(x) <= _MOST_VERTICES:
        return x, low, high
    starts = np.linspace(0, len(x) - 1, _MOST_VERTICES).astype(int)
    return x[starts], np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
