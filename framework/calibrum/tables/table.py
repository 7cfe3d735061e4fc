"""A table whose columns become numbers when they are asked for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import InputError, suggest
from calibrum.tables.layout import TableLayout
from calibrum.tables.numbers import is_number, marks_shown, parse_number

_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]$")
_BEYOND_PLAIN = re.compile(r"[^-+.eE0-9\n]")


def _normalised(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


_COMPARISONS: list[Callable[[str, str], bool]] = [
    lambda asked, name: asked == name,
    lambda asked, name: _normalised(asked) == _normalised(name),
    lambda asked, name: _normalised(asked) == _normalised(_UNIT.sub("", name)),
]


@dataclass(frozen=True)
class Table:
    """The rows of a text file or a sheet."""

    source: str
    """The file, as messages name it."""
    headers: Sequence[Sequence[str]]
    """The lines above the rows that have a name for each column, the likeliest first."""
    lines: Array
    """The line of the file, from 1, on which each row stands."""
    cells: Sequence[Sequence[str]] | Array
    """Column by column: text, or an array (columns, rows) if all of it is plain numbers."""
    layout: TableLayout
    separator: str = ""
    cut_short: bool = False
    """Whether the file seems to stop in the middle of its last row."""

    @property
    def names(self) -> list[str]:
        """The names of the columns, or an empty list if there is no header."""
        return list(self.headers[0]) if self.headers else []

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.cells)

    def index(self, key: str | int) -> int:
        """The position of a column. Letter case, spacing and a unit in brackets may differ."""
        if isinstance(key, int):
            if not -self.width <= key < self.width:
                raise InputError(
                    f"{self.source} has no column {key}: it has {self.width}, counted from 0"
                )
            return key % self.width
        for same in _COMPARISONS:
            for header in self.headers:
                found = [index for index, name in enumerate(header) if same(key, name)]
                if len(found) == 1:
                    return found[0]
                if found:
                    raise InputError(
                        f"{self.source}: columns {found} are all named '{key}'; give an index"
                    )
        if not self.headers:
            raise InputError(
                f"{self.source} has no column '{key}': no line above its first row (line "
                f"{self.lines[0]}) names each of its {self.width} column(s); give an index from 0"
            )
        raise InputError(f"{self.source} has no column '{key}'; {suggest(key, self.names)}")

    def column(self, key: str | int) -> Array:
        """The numbers (rows,) of a column, by name or index from 0. An empty cell is NaN."""
        index = self.index(key)
        cells = self.cells[index]
        if isinstance(cells, np.ndarray):
            values = cells.copy()
        else:
            values = self._convert(cells, key)
            if np.isinf(values).any():
                row = int(np.isinf(values).argmax())
                raise self._fault(row, key, f"'{cells[row]}' is too large a number")
        for mark in self.layout.missing_marks():
            if isinstance(mark, float):
                values[values == mark] = np.nan
        return values

    def text(self, key: str | int) -> list[str]:
        """The cells of a column as text, such as the names of stations."""
        cells = self.cells[self.index(key)]
        return [f"{cell:.17g}" for cell in cells] if isinstance(cells, np.ndarray) else list(cells)

    @cached_property
    def _empty(self) -> frozenset[str]:
        return self.layout.empty_cells()

    def _convert(self, cells: Sequence[str], key: str | int) -> Array:
        decimal = self.layout.decimal or self._decimal(cells)
        plain = "\n".join(cells)
        other_mark = "," if decimal == "." else "."
        if decimal and other_mark not in plain:
            plain = plain.replace(",", ".").replace("D", "E")
            if not _BEYOND_PLAIN.search(plain) and plain.count("\n") == len(cells) - 1:
                try:
                    return np.array([float(cell or "nan") for cell in plain.split("\n")])
                except ValueError:
                    pass
        return np.array([self._number(cell, decimal, row, key) for row, cell in enumerate(cells)])

    def _number(self, cell: str, decimal: str | None, row: int, key: str | int) -> float:
        if cell.lower() in self._empty:
            return np.nan
        readings = {mark: parse_number(cell, mark) for mark in self.layout.decimal or ".,"}
        possible = {reading for reading in readings.values() if reading is not None}
        if len(possible) == 1:
            return possible.pop()
        if not possible:
            mark = f" with the decimal mark '{decimal}'" if is_number(cell) else ""
            raise self._fault(row, key, f"'{cell:.60}' is not a number{mark}")
        if decimal is None:
            raise self._fault(
                row,
                key,
                f"'{cell}' may mean {min(possible, key=abs)} or {max(possible, key=abs):.0f}; "
                'say which with `decimal = ","` or `decimal = "."`',
            )
        return readings[decimal] or 0.0

    def _decimal(self, cells: Sequence[str]) -> str | None:
        """The mark by which to read 1,234 or 1.234 in a column, or None if nothing tells."""
        shown = marks_shown(cells) or self._marks_in_table
        if shown:
            return next(iter(shown)) if len(shown) == 1 else None
        # Semicolons go with decimal commas. There, 1.250 beside 750 may well be a thousand.
        if any("," in cell for cell in cells):
            return "," if self.separator == ";" else None
        if self.separator == ";" and any("." in cell for cell in cells):
            return None if any(cell.lstrip("-").isdigit() for cell in cells) else "."
        return "."

    @cached_property
    def _marks_in_table(self) -> set[str]:
        return {mark for column in self.cells for mark in marks_shown(column)}

    def _fault(self, row: int, key: str | int, fault: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}, column {key!r}: {fault}")
