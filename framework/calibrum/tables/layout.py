"""What a user can say about a table that its file does not make plain."""

from typing import ClassVar, Literal

from pydantic import NonNegativeInt

from calibrum.loading.options import Options
from calibrum.tables.numbers import EMPTY, parse_number


class TableLayout(Options):
    """How to read a table. Each option is found from the file unless it is given."""

    from_solver: ClassVar[bool] = False
    """A program's "Total" row is a result like the others, and its `1,5` is two numbers."""

    sheet: str | NonNegativeInt | None = None
    """The sheet of a workbook: its name, or an index from 0."""
    section: str | NonNegativeInt | None = None
    """One of several tables in the file: words from the lines above it, or an index from 0."""
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    """What stands between cells. A space means any run of spaces and tabs."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files in which 1,234 could mean two things."""
    skip: NonNegativeInt = 0
    """Lines to pass over at the top. Titles and comments need no skipping; a row count does."""
    missing: float | str | list[float | str] | None = None
    """What else stands for an empty cell, such as -9999 or "dry"."""

    def missing_marks(self) -> list[float | str]:
        """The option `missing`, always as a list."""
        if self.missing is None:
            return []
        marks = self.missing if isinstance(self.missing, list) else [self.missing]
        return [parse_number(m) or m if isinstance(m, str) else m for m in marks]

    def empty_cells(self) -> frozenset[str]:
        """Every text that stands for an empty cell, in lower case."""
        return EMPTY | {mark.lower() for mark in self.missing_marks() if isinstance(mark, str)}
