"""What a report is made of. The templates escape every string in these."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import matplotlib as mpl

from calibrum.plots.canvas import Figure, NothingToPlot
from calibrum.results.file import ResultFile

# These keep a page small enough to read and to send. The result's files hold the rest.
_MOST_ROWS = 100
_LONGEST_TEXT = 1200

Cell: TypeAlias = str | tuple[float, float]
"""Text, or a bar that marks a part of a range, by its ends as shares of that range."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    more: bool
    """Whether rows were left out."""
    words: int
    """How many leading columns hold words rather than numbers."""
    folded: bool


@dataclass(frozen=True)
class Picture:
    name: str
    """The function of `calibrum.plots` that draws it."""
    caption: str
    source: str
    pixels: tuple[int, int]


Block: TypeAlias = str | Table | Picture
"""A string is a paragraph."""


def table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    words: int = 1,
    folded: bool = False,
) -> Table | None:
    """A table of the first rows, less its empty columns; None if there are no rows."""
    found = list(islice(rows, _MOST_ROWS + 1))
    if not found:
        return None
    kept = [i for i in range(len(header)) if i < words or any(row[i] for row in found)]
    cells = [
        [shortened(cell) if isinstance(cell := row[i], str) else cell for i in kept]
        for row in found[:_MOST_ROWS]
    ]
    return Table(title, [header[i] for i in kept], cells, len(found) > _MOST_ROWS, words, folded)


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def picture(plot: Callable[[ResultFile], Figure], result: ResultFile, caption: str) -> Block | None:
    """A plot as an image; None if it does not apply. If it fails, a paragraph says so."""
    drawing = io.BytesIO()
    try:
        # The browser sets the text, so a letter that matplotlib's font lacks is no loss.
        with warnings.catch_warnings(), mpl.rc_context():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            mpl.rcdefaults()
            mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "calibrum"})
            mpl.rcParams["font.sans-serif"] = ["DejaVu Sans"]
            figure = plot(result)
            figure.savefig(drawing, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    except NothingToPlot:
        return None
    except Exception as error:
        fault = f"the plot '{plot.__name__}' could not be drawn ({type(error).__name__}: {error})"
        warnings.warn(f"{fault}; the result is not affected", stacklevel=2)
        return shortened(f"Left out: {fault}.")
    svg = drawing.getvalue().replace(b"'DejaVu Sans', sans-serif", b"Helvetica, Arial, sans-serif")
    width, height = (100 * figure.get_size_inches()).round().astype(int).tolist()
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return Picture(plot.__name__, caption, source, (width, height))
