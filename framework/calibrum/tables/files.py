"""From a file to a table."""

import json
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from calibrum.errors import InputError
from calibrum.tables.columns import build_table
from calibrum.tables.headers import headers_above
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import Line, split_cells, split_lines
from calibrum.tables.numbers import EMPTY
from calibrum.tables.separators import find_separator
from calibrum.tables.table import Table
from calibrum.tables.workbooks import WORKBOOKS, read_workbook

_PLAIN_TOP = re.compile(r"((?:#[^\n]*\n)*)([A-Za-z][^\n\"';|#]*\n)?( *[-+.\d][^\n]*)")
_SHAPE = str.maketrans("123456789EdD,;", "000000000eee  ", "+-")


def read_table(path: PathLike[str] | str, layout: TableLayout | None = None) -> Table:
    """Read a text file or a workbook. Raise `InputError` if it holds no table, or is ambiguous."""
    path = path if isinstance(path, Path) else Path(path)
    layout = layout or TableLayout()
    if path.suffix.lower() in WORKBOOKS:
        return read_workbook(path, layout)
    if layout.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {layout.sheet!r}")
    text = read_text(path)
    table = plain_table(text, str(path), layout) or any_table(text, str(path), layout)
    return replace(table, cut_short=True) if _ends_mid_row(text) else table


def read_text(path: Path) -> str:
    """The text of a file, with newlines for line ends."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    # A byte that is not Unicode can only be in a name or a remark: it never changes a number.
    text = content.decode(json.detect_encoding(content), errors="replace")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path} is binary or damaged: line {line} holds a zero byte")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def any_table(text: str, source: str, layout: TableLayout) -> Table:
    """The table in a text, however it is laid out."""
    separator = layout.separator or find_separator(text, source, layout)
    return build_table(split_lines(text, source, separator, layout.skip), separator, source, layout)


def plain_table(text: str, source: str, layout: TableLayout) -> Table | None:
    """The same table as `any_table` gives, many times sooner, if the file is nothing but numbers
    under comments and a simple header. Solvers write such files, and every run reads them."""
    top = _PLAIN_TOP.match(text)
    if not top or layout.section is not None or layout.skip or layout.separator or layout.decimal:
        return None
    comments, header, first = top.groups("")
    separator = "," if "," in first else "\t" if "\t" in first else None
    if separator == "," and "." not in first:
        return None
    rows = text[top.start(3) :].rstrip("\n").replace("D", "E").split("\n")
    try:
        cells = np.loadtxt(rows, delimiter=separator, comments=None, ndmin=2).T
    except ValueError:
        return None
    if cells.shape[1] != len(rows) or not np.isfinite(cells).all():
        return None
    separator = separator or " "
    head = [Line(0, line, (), comment=True) for line in comments.splitlines()]
    if header:
        names = split_cells(header, separator)
        if len(names) != len(cells) or not all(map(_is_plain_name, names)):
            return None
        head.append(Line(0, header, names))
    lines = np.arange(len(rows)) + len(head) + 1
    return Table(source, headers_above(head, len(cells), separator), lines, cells, layout)


def _is_plain_name(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in {*EMPTY, "inf", "infinity"}


def _ends_mid_row(text: str) -> bool:
    """Whether the last line stops short of the cells, or the exponent, of the lines before it."""
    if text.endswith("\n"):
        return False
    tail = [line.translate(_SHAPE).split() for line in text.rsplit("\n", 4)[1:]]
    if len(tail) < 4 or not all(tail) or not tail[-1][0].startswith("0"):
        return False
    *before, last = tail
    if len({len(cells) for cells in before}) == 1 and len(last) < len(before[0]):
        return True
    whole = before[0][-1]
    fixed_format = ".000" in whole and "e" in whole and all(c[-1] == whole for c in before)
    return fixed_format and "." in last[-1] and last[-1] != whole and whole.startswith(last[-1])
