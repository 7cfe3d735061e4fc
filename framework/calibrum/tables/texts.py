"""From text to a table. Where the rows are nothing but numbers, NumPy reads them far sooner."""

import re
from dataclasses import replace

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import InputError
from calibrum.tables.columns import build_table
from calibrum.tables.headers import headers_above
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import Line, split_cells, split_lines
from calibrum.tables.numbers import EMPTY, marks_shown
from calibrum.tables.separators import find_separator
from calibrum.tables.table import Table

OPENING = 300
"""Lines that show how a long file is laid out."""

_PLAIN_TOP = re.compile(r"((?:#[^\n]*\n)*)([A-Za-z][^\n\"';|#]*\n)?( *[-+.\d][^\n]*)")
_NO_NAMES = EMPTY | {"inf", "infinity"}


def text_table(text: str, source: str, layout: TableLayout) -> Table:
    """The table in a text. The three ways give the same one; they differ only in speed.

    `any_table` looks at each cell in Python. `plain_table` spares every run's output that cost,
    and `long_table` spares all but the opening of a long file.
    """
    return (
        plain_table(text, source, layout)
        or long_table(text, source, layout)
        or any_table(text, source, layout)
    )


def any_table(text: str, source: str, layout: TableLayout) -> Table:
    """The table in a text, however it is laid out."""
    separator = layout.separator or find_separator(text, source, layout)
    return build_table(split_lines(text, source, separator, layout.skip), separator, source, layout)


def plain_table(text: str, source: str, layout: TableLayout) -> Table | None:
    """Numbers under comments and a simple header, as most solvers write them on every run."""
    top = _PLAIN_TOP.match(text)
    if not top or layout.section is not None or layout.skip or layout.separator or layout.decimal:
        return None
    comments, header, first = top.groups("")
    separator = "," if "," in first else "\t" if "\t" in first else " "
    if separator == "," and "." not in first and not header and not layout.from_solver:
        return None
    if (cells := _load_columns(text[top.start(3) :], separator)) is None:
        return None
    head = [Line(0, line, (), comment=True) for line in comments.split("\n")[:-1]]
    if header:
        names = split_cells(header, separator)
        simple = all(name[:1].isalpha() and name.lower() not in _NO_NAMES for name in names)
        if not simple or len(names) != len(cells):
            return None
        head.append(Line(0, header, names))
    lines = np.arange(len(head) + 1, len(head) + 1 + cells.shape[1])
    return Table(source, headers_above(head, len(cells), separator), lines, cells, layout)


def long_table(text: str, source: str, layout: TableLayout) -> Table | None:
    """A long file whose opening takes care, and whose rows go on in the same way to the end."""
    *opening, rest = text.split("\n", OPENING)
    if len(opening) < OPENING or layout.section is not None or layout.decimal:
        return None
    try:
        table = any_table("\n".join(opening), source, layout)
        known = np.array([table.column(index) for index in range(table.width)])
    except InputError:
        return None
    rows = "\n".join([*opening[table.lines[0] - 1 :], rest])
    marks = {mark for column in table.cells for mark in marks_shown(column)}
    if marks == {","} and table.separator != "," and "." not in rows:
        rows = rows.replace(",", ".")
    cells = _load_columns(rows, table.separator)
    if cells is None or not np.array_equal(cells[:, : len(table.lines)], known):
        return None
    return replace(table, lines=table.lines[0] + np.arange(cells.shape[1]), cells=cells)


def _load_columns(text: str, separator: str) -> Array | None:
    """The columns, if every line is a full row of finite numbers."""
    rows = text.rstrip("\n").replace("D", "E").split("\n")
    try:
        cells = np.loadtxt(rows, delimiter=separator.strip(" ") or None, comments=None, ndmin=2)
    except ValueError:
        return None
    return cells.T if len(cells) == len(rows) and np.isfinite(cells).all() else None
