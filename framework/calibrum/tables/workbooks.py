"""Tables in spreadsheet workbooks."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from calibrum.errors import InputError, suggest
from calibrum.tables.columns import build_table
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import COMMENT, Line
from calibrum.tables.numbers import is_number
from calibrum.tables.table import Table

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MOST_CELLS = 50_000_000
"""A sheet is loaded as a full rectangle, so one stray cell far away could exhaust the memory."""
_SEPARATOR = "|"


def read_workbook(path: Path, layout: TableLayout) -> Table:
    """The table on `layout.sheet`, or on the only sheet that has numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = _sheet_names(book.sheet_names, layout.sheet, path)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    lines = {}
    for sheet in sheets:
        if (sheet.total_height + 1) * (sheet.total_width + 1) > MOST_CELLS:
            raise InputError(f"{path}, sheet '{sheet.name}' spans more than {MOST_CELLS:,} cells")
        rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
        lines[sheet.name] = [_line(number, row) for number, row in rows if number > layout.skip]
    with_numbers = [name for name in names if _has_numbers(lines[name])] or names[:1]
    if len(with_numbers) > 1:
        raise InputError(f"{path} has numbers on the sheets {with_numbers}; pick one with `sheet`")
    name = with_numbers[0]
    return build_table(lines[name], _SEPARATOR, f"{path}, sheet '{name}'", layout)


def _has_numbers(lines: list[Line]) -> bool:
    return any(is_number(cell) for line in lines for cell in line.cells)


def _sheet_names(names: list[str], sheet: str | int | None, path: Path) -> list[str]:
    if sheet is None:
        return names
    if isinstance(sheet, int):
        found = names[sheet : sheet + 1]
    else:
        found = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
    if not found:
        raise InputError(f"{path} has no sheet {sheet!r}; {suggest(str(sheet), names)}")
    return found


def _line(number: int, row: Sequence[object]) -> Line:
    cells = tuple(map(_text, row))
    text = _SEPARATOR.join(cells)
    if COMMENT.match(text):
        return Line(number, text, (), comment=True)
    return Line(number, text, cells)


def _text(cell: object) -> str:
    """Numbers are spelt with no decimal mark, so they say nothing about cells typed as text."""
    if not isinstance(cell, float):
        return str(cell).strip()
    if cell.is_integer():
        return f"{cell:.0f}"
    negative, digits, exponent = Decimal(repr(cell)).as_tuple()
    return f"{'-' if negative else ''}{''.join(map(str, digits))}e{exponent}"
