"""Find what stands between the cells of a text file."""

import re
from collections import Counter

from calibrum.errors import InputError
from calibrum.tables.headers import names_in
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import COMMENT, GAP, Line, sample, split_cells
from calibrum.tables.numbers import is_number

_RUN_TOGETHER = re.compile(r"^[-+.\deEdD]+(?:\s+[-+.\deEdD]+)+$|\d[,;|\t]|[,;|\t] *[-+.]?\d")
_ONE_NUMBER = re.compile(r"\s*-?\d+(?:,\d+(?:[eE][-+]?\d+)?)?\s*")


def find_separator(text: str, source: str, layout: TableLayout) -> str:
    """Of the separators that cut rows into whole numbers, the one that also fits the header."""
    lines = [line for line in text.split("\n")[layout.skip :] if line and not line.isspace()]
    probe = [line for line in sample(lines) if not COMMENT.match(line)]
    # Commas come late, since between digits they may be decimal marks.
    candidates = [
        separator
        for separator in ("\t", ";", "|", ",", " ", GAP)
        if separator == " " or (separator in text and separator != layout.decimal)
    ]
    if layout.decimal == "," and any("," in line for line in probe if '"' in line):
        candidates.append(",")
    widths = {s: Counter(_clean_width(line, s) for line in probe) for s in candidates}
    usual = {
        separator: max(((n, width) for width, n in counts.items() if width), default=(0, 0))
        for separator, counts in widths.items()
    }
    most = max(count for count, _ in usual.values())
    if not most:
        return next((s for s in candidates if any(s in line for line in probe)), " ")
    likely = [separator for separator, (count, _) in usual.items() if 2 * count >= most]
    named = [s for s in likely if _has_header(lines, s, usual[s][1])]
    if not named and likely[0] == "," and not layout.decimal:
        _refuse_decimal_commas(lines, source)
    # Spaces also split what tabs split, but they lose the place of an empty cell.
    return likely[0] if likely[0] in "\t;|" or not named else named[0]


def _clean_width(line: str, separator: str) -> int:
    """How many cells the line has, if it is a row whose numbers come out whole. Otherwise 0."""
    cells = split_cells(line, separator)
    others = [cell for cell in cells if not is_number(cell)]
    if len(others) == len(cells) or (len(cells) == 1 and separator != " "):
        return 0
    # Text in quotes may hold anything.
    return (
        0 if any(_RUN_TOGETHER.search(c) and f'"{c}"' not in line for c in others) else len(cells)
    )


def _has_header(lines: list[str], separator: str, width: int) -> bool:
    first = next(
        index
        for index, line in enumerate(lines)
        if not COMMENT.match(line) and _clean_width(line, separator) == width
    )
    above = [
        Line(0, text, split_cells(text, separator), bool(COMMENT.match(text)))
        for text in lines[max(first - 5, 0) : first]
    ]
    nearest = [line for line in above if not line.comment][-1:]
    if width == 1:
        # Any line would pass for the name of a single column.
        return any("," not in line.text and not is_number(line.text.strip()) for line in nearest)
    return any(names_in(line, width, separator) for line in nearest or above)


def _refuse_decimal_commas(lines: list[str], source: str) -> None:
    rows = [line for line in lines if line.lstrip()[0] in "-0123456789"]
    if rows and all(map(_ONE_NUMBER.fullmatch, rows)):
        example = next((row.strip() for row in rows if "," in row), rows[0])
        raise InputError(
            f"{source}: '{example}' may be two numbers or one with a decimal comma, and no header "
            'tells; say which with `separator = ","` or `decimal = ","`'
        )
