"""Find the names of the columns in the lines above a table."""

import re
from collections.abc import Iterator, Sequence

from calibrum.tables.lines import COMMENT, GAP, Line, split_cells

_LABEL = re.compile(r"\s*\w+\s*[:=]\s*")
_NAME_WITH_UNIT = re.compile(r"[^\s(\[]*(?:\s{0,3}[(\[][^()\[\]]{0,40}[)\]])+|\S+")
_UNIT = re.compile(
    r"|[(\[].*[)\]]|[-%1]|(?:[^\W\d]|°){1,3}\^?-?\d?|.{1,8}/.{1,8}|m[ .]?a\.?s\.?l\.?"
    r"|\w*(?:second|minute|hour|day|year|meter|metre|feet|degree|pascal|kelvin|celsius|unit)s?",
    re.IGNORECASE,
)
_MOST_LINES_ABOVE = 49
"""Only this many lines above the rows are tried as headers, since a preamble may be long."""


def headers_above(head: Sequence[Line], width: int, separator: str) -> list[list[str]]:
    """Each line that has a name for every column, the likeliest header first.

    That is the lowest one, unless it holds units or is a comment. The rest serve as other names.
    """
    fitting = [
        (line.comment, names)
        for line in reversed(head[-_MOST_LINES_ABOVE:])
        if (names := names_in(line, width, separator))
    ]
    if len(fitting) > 1:
        is_comment, lowest = fitting[0]
        if width == 1 and not is_comment and not are_units(lowest):
            # The lowest line may be a bad first row, which the name above it must not hide.
            return [lowest]
        fitting.sort(key=lambda found: (found[0], are_units(found[1])))
    return [names for _, names in fitting]


def are_units(cells: Sequence[str]) -> bool:
    """Whether a line could be the units of the columns."""
    return all(_UNIT.fullmatch(cell) for cell in cells)


def names_in(line: Line, width: int, separator: str) -> list[str] | None:
    """The names that a line gives to `width` columns, if it can be split that way."""
    if not line.comment and separator.strip(" "):
        # A name may be blank, and so may every cell under a name.
        fewest_names = 2 if width > 2 else 1
        if len(line.cells) >= width and line.filled >= fewest_names:
            return list(line.cells)
        if separator != "\t":
            return None
    return next(
        (list(n) for n in _ways_to_split(line, separator) if len(n) == width and any(n)), None
    )


def _ways_to_split(line: Line, separator: str) -> Iterator[Sequence[str]]:
    marker = COMMENT.match(line.text)
    text = line.text[marker.end() :] if marker else line.text
    label = _LABEL.match(text)
    for words in [text[label.end() :], text] if label else [text]:
        for mark in dict.fromkeys([separator.strip(" ") or "\t", "\t", ";", ",", GAP]):
            if mark in words:
                yield split_cells(words, mark)
        if "," in words and marker:
            continue
        if '"' not in words:
            yield _NAME_WITH_UNIT.findall(words[:100_000])
        yield split_cells(words, " ")
        yield [words.strip()]
