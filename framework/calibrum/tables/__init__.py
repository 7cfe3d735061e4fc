"""Tables of numbers, as solvers write them and as people save them."""

from calibrum.tables.files import read_table, read_text
from calibrum.tables.layout import TableLayout
from calibrum.tables.numbers import parse_number
from calibrum.tables.table import Table

__all__ = ["Table", "TableLayout", "parse_number", "read_table", "read_text"]
