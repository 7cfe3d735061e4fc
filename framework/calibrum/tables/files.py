"""From a file to a table."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path

from calibrum.errors import InputError
from calibrum.tables.layout import TableLayout
from calibrum.tables.table import Table
from calibrum.tables.texts import text_table
from calibrum.tables.workbooks import WORKBOOKS, read_workbook

_TO_FORMAT = str.maketrans("123456789EdD,;", "000000000eee  ", "+-")
"""Leaves only the format of each number: -1.25D+03 becomes 0.00e00."""


def read_table(path: PathLike[str] | str, layout: TableLayout | None = None) -> Table:
    """Read a text file or a workbook. Raise `InputError` if it holds no table, or is ambiguous."""
    path = path if isinstance(path, Path) else Path(path)
    layout = layout or TableLayout()
    if path.suffix.lower() in WORKBOOKS:
        return read_workbook(path, layout)
    if layout.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {layout.sheet!r}")
    text = read_text(path)
    table = text_table(text, str(path), layout)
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


def _ends_mid_row(text: str) -> bool:
    """Whether the last line stops short of the cells, or the exponent, of the lines before it."""
    if text.endswith("\n"):
        return False
    tail = [line.translate(_TO_FORMAT).split() for line in text.rsplit("\n", 4)[1:]]
    if len(tail) < 4 or not all(tail) or not tail[-1][0].startswith("0"):
        return False
    *before, last = tail
    if len({len(cells) for cells in before}) == 1 and len(last) < len(before[0]):
        return True
    whole = before[0][-1]
    fixed_format = ".000" in whole and "e" in whole and all(c[-1] == whole for c in before)
    return fixed_format and "." in last[-1] and last[-1] != whole and whole.startswith(last[-1])
