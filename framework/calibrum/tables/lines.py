"""Split text into cells."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from calibrum.errors import InputError

GAP = "  "
"""The separator of aligned columns whose text has single spaces in it."""

COMMENT = re.compile(r"""\s*"?(?:#(?![A-Z/0]+[!?]|N/A|##+[,;\t])|%(?![,;\t])|!|//)+ *""")
NUMBERS_ONLY = re.compile(r"[\s,;|\"]*[-+]?\.?\d[-+.,;|\"\d\seED]*")
_REMARK = r"(?<=[\d.]) +(?:#(?![A-Z/0]+[!?]|N/A)|!|//)"
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_GAPS = re.compile(r"\s\s+|\t")
_LONGEST_QUOTED_LINE = 10_000
"""Characters. Beyond them, an open quotation mark is taken for a mistake."""
_SAMPLE_SIZE = 100
"""About this many lines show how a file is laid out, however long it is."""

T = TypeVar("T")


class Line(NamedTuple):
    """A line of a file, or a row of a sheet. A comment has no cells."""

    number: int
    text: str
    cells: Sequence[str]
    comment: bool = False

    @property
    def filled(self) -> int:
        """How many cells are not empty."""
        return len(self.cells) - self.cells.count("")


def split_lines(text: str, source: str, separator: str, skip: int) -> list[Line]:
    """Every line after the first `skip`, with its cells."""
    lines = []
    numbered = enumerate(text.split("\n")[skip:], skip + 1)
    has_remarks = any(mark in text for mark in ("#", "%", "!", "//"))
    remark = re.compile(rf'{_REMARK}[^"{separator.strip(" ")}]*$')
    for number, line in numbered:
        if has_remarks and COMMENT.match(line):
            lines.append(Line(number, line, (), comment=True))
            continue
        # A spreadsheet's cell may go on over several lines, inside quotes.
        while line.count('"') % 2 and re.search(rf'(?:^|[{separator}])"[^"]*$', line):
            _, more = next(numbered, (0, None))
            if more is None or len(line) > _LONGEST_QUOTED_LINE:
                raise InputError(f"{source}, line {number}: a quotation mark is never closed")
            line += f"\n{more}"
        bare = remark.sub("", line) if has_remarks else line
        lines.append(Line(number, line, split_cells(bare, separator)))
    return lines


def split_cells(line: str, separator: str) -> tuple[str, ...]:
    """The cells of a line, without quotes or the space around them."""
    if separator == GAP:
        return tuple(_GAPS.split(line.strip()))
    if '"' not in line:
        return tuple(line.split() if separator == " " else map(str.strip, line.split(separator)))
    if separator == " ":
        return tuple(quoted or word for quoted, word in _WORD.findall(line))
    cells = csv.reader([line.replace("\n", " ")], delimiter=separator, skipinitialspace=True)
    try:
        return tuple(map(str.strip, next(cells)))
    except csv.Error:
        return (line,)


def sample(items: Sequence[T]) -> Sequence[T]:
    """Evenly spread items. The step is odd, so that lines which alternate are both seen."""
    return items[:: len(items) // _SAMPLE_SIZE | 1]
