"""Put the cells of a section into columns, also where rows are short or padded."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from calibrum.errors import InputError
from calibrum.tables.headers import headers_above, names_in
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import GAP, Line, sample
from calibrum.tables.numbers import is_number
from calibrum.tables.sections import Section, find_section
from calibrum.tables.table import Table

Row = Sequence[str]


def build_table(lines: list[Line], separator: str, source: str, layout: TableLayout) -> Table:
    """The table in these lines."""
    section = find_section(lines, separator, source, layout)
    if separator in (" ", GAP):
        rows = _spaced_rows(section, separator, source)
    elif separator == "\t" and _tabs_are_padding(section):
        rows = [[cell for cell in line.cells if cell] for line in section.rows]
    else:
        rows = [line.cells for line in section.rows]
    columns: list[Row] = list(zip_longest(*rows, fillvalue=""))
    while len(columns) > 1 and not any(columns[-1]):
        columns.pop()
    headers = headers_above(section.head, len(columns), separator)
    if not headers and separator.strip(" "):
        headers = _short_header(section, columns, separator, source)
    if separator == "\t":
        headers = [_without_padding(names, columns) for names in headers]
    named = {index for names in headers[:1] for index, name in enumerate(names) if name}
    while len(columns) <= max(named, default=0):
        columns.append(("",) * len(rows))
    used = sorted(named | {index for index, column in enumerate(columns) if any(column)}) or [0]
    # An empty margin is no column, and nor is a tab that only pads.
    kept = used if separator == "\t" else range(used[0], used[-1] + 1)
    return Table(
        source,
        [[names[index] if index < len(names) else "" for index in kept] for names in headers],
        np.array([line.number for line in section.rows]),
        [columns[index] for index in kept],
        layout,
        separator,
    )


def _tabs_are_padding(section: Section) -> bool:
    """Whether two tabs in a row line the columns up, and do not stand for an empty cell."""
    filled = {line.filled for line in section.rows}
    if len(filled) > 1 or len({len(line.cells) for line in section.rows}) == 1:
        return False
    header = [line for line in section.head if not line.comment][-1:]
    return all(line.filled <= min(filled) for line in header)


def _without_padding(names: list[str], columns: list[Row]) -> list[str]:
    filled = [any(column) for column in columns]
    given = [name for name in names if name]
    if len(given) != sum(filled) or all(n for n, f in zip(names, filled, strict=False) if f):
        return names
    in_order = iter(given)
    return [next(in_order) if is_filled else "" for is_filled in filled]


def _short_header(
    section: Section, columns: list[Row], separator: str, source: str
) -> list[list[str]]:
    """Remarks may stand beyond the header. Numbers there mean that a cell was split in two."""
    header = [line.cells for line in section.head[-1:] if line.filled > 1]
    usual = Counter(len(line.cells) for line in section.rows).most_common(1)[0][0]
    width = len(header[0]) if header else usual
    for line in section.rows:
        if any(map(is_number, line.cells[width:])):
            hint = "; with decimal commas, cells need semicolons between them"
            raise InputError(
                f"{source}, line {line.number}: it has {len(line.cells)} cells, but "
                f"{'the header has' if header else 'most rows have'} {width}"
                + (hint if separator == "," else "")
            )
    return [[*names, *[""] * (len(columns) - width)] for names in header]


def _spaced_rows(section: Section, separator: str, source: str) -> list[Row]:
    counts = Counter(len(line.cells) for line in section.rows)
    if len(counts) == 1:
        return [line.cells for line in section.rows]
    width = max(counts, key=lambda count: (counts[count], count))
    if any(names_in(line, max(counts), separator) for line in section.head[-2:]):
        width = max(counts)
    word = re.compile(r"\S+(?: \S+)*" if separator == GAP else r"\S+")
    spans = _spans([line for line in section.rows if len(line.cells) == width], word, width)
    rows: list[Row] = []
    for line in section.rows:
        cells: Row | None = line.cells
        if len(line.cells) < width:
            cells = _placed(line, word, spans, width)
        if cells is None or any(map(is_number, cells[width:])):
            raise InputError(
                f"{source}, line {line.number}: '{line.text.strip():.60}' has {len(line.cells)} "
                f"cell(s) where other rows have {width}, and nothing shows which column is which"
            )
        rows.append(cells[:width])
    return rows


def _spans(full: list[Line], word: re.Pattern[str], width: int) -> list[list[int]] | None:
    """Where each column starts and ends on the page, if spaces were added to line them up."""
    found = [[m.span() for m in word.finditer(line.text.expandtabs())] for line in sample(full)]
    spans = np.array([row[:width] for row in found if len(row) >= width])
    if not spans.size or not any(GAP in f" {line.text.rstrip()}" for line in sample(full)):
        return None
    starts, ends = spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)
    return [starts.tolist(), ends.tolist()] if (ends[:-1] < starts[1:]).all() else None


def _placed(
    line: Line, word: re.Pattern[str], spans: list[list[int]] | None, width: int
) -> Row | None:
    """The cells of a row with gaps, each in the column under which it stands."""
    if spans is None:
        by_single_spaces = line.text.split(" ")
        if len(by_single_spaces) == width:
            return by_single_spaces
        return [*line.cells, ""] if width == 2 and not line.text[0].isspace() else None
    starts, ends = spans
    cells = [""] * width
    for match in word.finditer(line.text.expandtabs()):
        first, last = bisect_right(ends, match.start()), bisect_right(starts, match.end() - 1) - 1
        if first != last or cells[first]:
            return None
        cells[first] = match[0]
    return cells
