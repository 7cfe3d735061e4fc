"""Columns of a text or CSV file."""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from calibrum import Array, Reader, RunFailed, Series, Table, TableLayout, read_table

Columns = str | int | Annotated[list[str | int], Field(min_length=1)]


class TextReader(Reader, TableLayout):
    """Columns of a text or CSV file. One row without coordinates gives a single number."""

    from_solver: ClassVar[bool] = True

    value: Columns | None = None
    """A header name or an index from 0. A list stacks columns; by default, all but `along`."""
    along: Columns | None = None
    """The column of coordinates (time, distance), or a list of columns for points in space."""
    row: int | None = None
    """Read this row only: an index from 0, or -1 for the last."""

    def parse(self, path: Path) -> Series:
        table = read_table(path, self)
        if table.cut_short:
            raise RunFailed(f"{path.name} is cut short in the middle of its last line")
        count = len(table.lines)
        if self.row is not None and not -count <= self.row < count:
            raise RunFailed(f"{path.name} has no row {self.row}: it has {count}, counted from 0")
        rows = slice(None) if self.row is None else [self.row]
        values = _numbers(table, self._other(table) if self.value is None else self.value, rows)
        if self.along is None:
            return Series(values[..., 0] if values.shape[-1] == 1 else values)
        return Series(values, _numbers(table, self.along, rows).T)

    def _other(self, table: Table) -> Columns:
        along = self.along if isinstance(self.along, list) else [self.along]
        taken = {table.index(key) for key in along if key is not None}
        other: list[str | int] = [index for index in range(table.width) if index not in taken]
        return other[0] if len(other) == 1 else other


def _numbers(table: Table, key: Columns, rows: slice | list[int]) -> Array:
    if isinstance(key, list):
        return np.array([_numbers(table, one, rows) for one in key])
    values = table.column(key)[rows]
    if np.isnan(values).any():
        row = np.arange(len(table.lines))[rows][np.isnan(values)][0]
        cell = table.text(key)[row]
        raise RunFailed(
            f"{Path(table.source).name}, line {table.lines[row]}, column {key!r}: "
            + (f"found '{cell}'" if cell else "no value, so the file may be cut short")
        )
    return values
