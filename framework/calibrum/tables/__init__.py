"""Tables of numbers, as solvers write them and as people save them."""

from pathlib import Path

import numpy as np

from calibrum.tables.layout import TableLayout
from calibrum.tables.numbers import is_number, parse_number
from calibrum.tables.table import Table

__all__ = ["Table", "TableLayout", "parse_number", "read_table"]


def read_table(path: Path, layout: TableLayout | None = None) -> Table:
    """Read a table."""
    text = Path(path).read_text().splitlines()
    rows = {n: line.replace(",", " ").split() for n, line in enumerate(text, 1) if line.strip()}
    body = {n: row for n, row in rows.items() if is_number(row[0])}
    headers = [row for n, row in rows.items() if n not in body and row[0] != "#"]
    cells = list(zip(*body.values(), strict=True))
    return Table(str(path), headers, np.array(list(body)), cells, layout or TableLayout())
