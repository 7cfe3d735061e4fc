"""Figures of panels in one style.

Margins are fixed and ticks are few, because measuring text is most of what matplotlib spends.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil, floor, log10
from typing import Any, TypeAlias

import matplotlib as mpl
import numpy as np
from matplotlib import figure, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from calibrum.errors import InputError

Panel: TypeAlias = Callable[[Axes], None]

INK, GREY, PALE = "#1f2933", "#6b7785", "#c9d1d9"
BLUE, PALE_BLUE, ORANGE, RED = "#1f6fb2", "#b5d1e9", "#d9730d", "#c62f3b"
COLOURS = (BLUE, ORANGE, "#2a9d78", "#9557b0", RED, "#8a6d3b", "#3fb4d1", GREY)

WIDTH = 9.6
"""The width of a full figure. Like every length on the page, it is in inches."""
_TOP, _RIGHT = 0.34, 0.2
_EDGE = "#9aa5b1"
_STYLE: Any = {
    "axes.edgecolor": _EDGE,
    "axes.labelcolor": GREY,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8.5,
    "legend.edgecolor": "none",
    "legend.fontsize": 8,
    "legend.handlelength": 1.3,
    "lines.linewidth": 1.4,
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
}


class NothingToPlot(InputError):
    """The result does not hold what a plot shows."""


class Figure(figure.Figure):
    """A figure that a notebook shows although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def compose(
    panels: Sequence[Panel],
    columns: int = 2,
    height: float = 2.7,
    *,
    width: float | None = None,
    left: float = 0.76,
    bottom: float = 0.52,
    note: str = "",
) -> Figure:
    """Draw panels row by row, each in a cell of `width` by `height` inches, margins included."""
    if not panels:
        raise NothingToPlot("this result holds nothing for this plot")
    alone = len(panels) == 1 and columns == 2
    width = width or WIDTH / (1.4 if alone else columns)
    rows = ceil(len(panels) / columns)
    size = width * min(columns, len(panels)), height * rows + (0.25 if note else 0)
    with new_figure(*size) as sheet:
        for place, panel in enumerate(panels):
            row, column = divmod(place, columns)
            corner = column * width + left, size[1] - (row + 1) * height + bottom
            panel(add_axes(sheet, *corner, width - left - _RIGHT, height - bottom - _TOP))
        if note:
            sheet.text(0.01, 0.06 / size[1], plain(note, 140), color=GREY)
    return sheet


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """An empty figure. What is drawn on it within the context takes the common style."""
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(width, height))


def add_axes(sheet: figure.Figure, x: float, y: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches."""
    across, up = sheet.get_size_inches()
    axes = sheet.add_axes((x / across, y / up, width / across, height / up))
    axes.tick_params(labelsize=8, length=2.5, width=0.7, color=_EDGE, labelcolor=GREY)
    axes.xaxis.set_label_coords(0.5, -0.27 / height)
    axes.yaxis.set_label_coords(-0.58 / width, 0.5)
    for axis in (axes.xaxis, axes.yaxis):
        number_axis(axis)
    return axes


def number_axis(axis: Axis, logarithmic: bool = False, whole: bool = False) -> None:
    """Give an axis a few plain numbers, on a log scale or at whole numbers if asked."""
    if logarithmic:
        axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
        axis.set_minor_locator(ticker.NullLocator())
    width, height = _inches(axis.axes)
    inches = width if axis is axis.axes.xaxis else 1.6 * height
    axis.set_major_locator(_Ticks(int(np.clip(inches / 0.5, 3, 7)), whole))
    axis.set_major_formatter(_Numbers())


def titled(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    """Name a panel and its axes, in text that is never taken for mathematics."""
    width, height = _inches(axes)
    axes.set_title(plain(title, int(13 * width)))
    axes.set_ylabel(plain(y, int(16 * height)))
    if x:
        axes.set_xlabel(plain(x, int(13 * width) + 8))


def legend(axes: Axes, columns: int = 3) -> None:
    """A legend of the labelled artists, in room made for it above them."""
    rows = ceil(len(axes.get_legend_handles_labels()[0]) / columns)
    share = min(0.5, (0.17 * rows + 0.04) / _inches(axes)[1])
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(np.array(axes.get_ylim()))
    axes.set_ylim(top=scale.inverted().transform(np.array([low + (high - low) / (1 - share)]))[0])
    bare_legend(axes, loc="upper left", ncols=columns)


def bare_legend(axes: Axes, **place: Any) -> None:
    """A legend with no room made for it. Its dots can be seen, however small the plot's are."""
    drawn = axes.legend(borderaxespad=0, columnspacing=1.1, frameon=False, **place)
    for line in drawn.get_lines():
        line.set(markersize=4, alpha=1)


def plain(text: object, most: int) -> str:
    """A user's words as a label: one line, cut in the middle if long, with `$` and `_` inert."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > most:
        line = f"{line[: most // 2]}…{line[-(most - 1) // 2 + 1 :]}"
    if line.startswith("_"):
        line = "\N{HAIR SPACE}" + line
    return line.replace("$", r"\$")


def _inches(axes: Any) -> tuple[float, float]:
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


class _Ticks(ticker.Locator):
    """About `count` round numbers; fewer on a horizontal axis where their labels would touch."""

    def __init__(self, count: int, whole: bool) -> None:
        self._count, self._whole = count, whole

    def __call__(self) -> Any:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        log = self.axis.get_scale() == "log"
        if log and high > 10 * low:
            decades = np.arange(floor(log10(low)), ceil(log10(high)) + 1)
            if high > 100 * low:
                ticks = 10.0 ** decades[decades % ceil(log10(high / low) / self._count) == 0]
            else:
                ticks = np.outer(10.0**decades, [1, 3]).ravel()
        else:
            steps = [1, 2, 2.5, 5, 10]
            locator = ticker.MaxNLocator(self._count, steps=steps, integer=self._whole)
            ticks = np.asarray(locator.tick_values(low, high))
        slack = 0 if log else 1e-9 * (high - low)
        ticks = ticks[(ticks >= low - slack) & (ticks <= high + slack)]
        if self.axis is not self.axis.axes.xaxis:
            return ticks
        longest = max(map(len, self.axis.get_major_formatter().format_ticks(ticks)), default=0)
        needed = 0.07 * (longest + 1) * (len(ticks) - 0.5)
        return ticks[:: max(1, ceil(needed / _inches(self.axis.axes)[0]))]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        assert isinstance(self.axis, Axis)
        if self.axis.get_scale() != "log":
            return super().nonsingular(v0, v1)
        locator = ticker.LogLocator()
        locator.set_axis(self.axis)
        return locator.nonsingular(v0, v1)


class _Numbers(ticker.Formatter):
    """Labels with no offset and no typesetting."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = f"{x:,.12g}" if 1e-3 <= abs(x) < 1e6 or not x else f"{x:.12e}"
        mantissa, _, power = text.partition("e")
        if power:
            text = f"{mantissa.rstrip('0').rstrip('.')}e{int(power)}"
        return text.replace("-", "\N{MINUS SIGN}")

    def format_ticks(self, values: list[float]) -> list[str]:
        # On a linear axis, zero may arrive as the round-off of its neighbours.
        assert isinstance(self.axis, Axis)
        noise = 0 if self.axis.get_scale() == "log" else 1e-10 * max(map(abs, values), default=0)
        return [self(value if abs(value) > noise else 0.0) for value in values]
