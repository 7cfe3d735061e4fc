"""Find what stands between the cells of a text file."""

import re
from functools import partial
from itertools import takewhile

from calibrum.errors import InputError
from calibrum.tables.headers import names_in
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import COMMENT, GAP, NUMBERS_ONLY, Line, sample, split_cells
from calibrum.tables.numbers import is_number

_RUN_TOGETHER = re.compile(r"^[-+.\deEdD]+(?:\s+[-+.\deEdD]+)+$|\d[,;|\t]|[,;|\t] *[-+.]?\d")
_ONE_NUMBER = re.compile(r"\s*-?\d+(?:,\d+(?:[eE][-+]?\d+)?)?\s*")
_HEADER_LINES = 5
"""How far above the rows a header may vouch for a separator: units and comments may lie between."""


def find_separator(text: str, source: str, layout: TableLayout) -> str:
    """Of the separators that cut rows into whole numbers, the one that also fits the header."""
    lines = [line for line in text.split("\n")[layout.skip :] if line and not line.isspace()]
    voters = [line for line in sample(lines) if re.search(r"\d", line) and not COMMENT.match(line)]
    # Where most lines are nothing but numbers, the others are titles, which get no vote.
    bare = [line for line in voters if NUMBERS_ONLY.fullmatch(line)]
    rows_are_bare = 2 * len(bare) >= len(voters) and len(bare) > 1
    if rows_are_bare:
        voters = bare
    # Commas come late, since between digits they may be decimal marks.
    candidates = [s for s in ("\t", ";", "|", ",", " ", GAP) if s == " " or s in text]
    if layout.decimal == "," and '"' not in "".join(voters):
        candidates = [separator for separator in candidates if separator != ","]
    widths = {s: [_clean_width(line, s) for line in voters] for s in candidates}
    rows = {separator: sum(map(bool, found)) for separator, found in widths.items()}
    if not any(rows.values()):
        return next((s for s in candidates if any(s in line for line in voters)), " ")
    likely = [separator for separator in candidates if 2 * rows[separator] >= max(rows.values())]
    # Spaces also split what tabs split, but they lose the place of an empty cell.
    if likely[0] in "\t;|":
        return likely[0]
    for separator in likely:
        head = list(takewhile(partial(_is_above_rows, separator, rows_are_bare), lines))
        if _header_fits(head, separator, set(widths[separator]) - {0}):
            return separator
    if "," in likely and not layout.decimal and not layout.from_solver:
        _refuse_decimal_commas(lines, source)
    return max(likely, key=rows.__getitem__)


def _clean_width(line: str, separator: str) -> int:
    """How many cells the line has, if it is a row whose numbers come out whole. Otherwise 0."""
    cells = split_cells(line, separator)
    # Between commas, "5 101" is no thousand: it is what is left of "0,5 101,3".
    others = [cell for cell in cells if not is_number(cell) or (separator == "," and " " in cell)]
    if not any(map(is_number, cells)) or (len(cells) == 1 and separator != " "):
        return 0
    # Text in quotes may hold anything.
    if any(_RUN_TOGETHER.search(cell) and f'"{cell}"' not in line for cell in others):
        return 0
    return len(cells)


def _is_above_rows(separator: str, rows_are_bare: bool, line: str) -> bool:
    if COMMENT.match(line) or (rows_are_bare and not NUMBERS_ONLY.fullmatch(line)):
        return True
    return not _clean_width(line, separator)


def _header_fits(head: list[str], separator: str, widths: set[int]) -> bool:
    above = [
        Line(0, text, split_cells(text, separator), bool(COMMENT.match(text)))
        for text in head[-_HEADER_LINES:]
        if not NUMBERS_ONLY.fullmatch(text)
    ]
    nearest = [line for line in above if not line.comment][-1:]
    if widths == {1}:
        # Any line would pass for the name of a single column.
        return any("," not in line.text for line in nearest)
    return any(names_in(line, w, separator) for line in nearest or above for w in widths - {1})


def _refuse_decimal_commas(lines: list[str], source: str) -> None:
    rows = [line for line in lines if line.lstrip()[0] in "-0123456789"]
    if rows and all(map(_ONE_NUMBER.fullmatch, rows)):
        example = next((row.strip() for row in rows if "," in row), rows[0])
        raise InputError(
            f"{source}: '{example}' may be two numbers or one with a decimal comma, and no header "
            'tells; say which with `separator = ","` or `decimal = ","`'
        )
