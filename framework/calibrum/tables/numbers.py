"""Numbers as people, spreadsheets and Fortran spell them."""

import re
from collections.abc import Iterable

EMPTY = frozenset(
    {"", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "#n/a"}
    | {"nan", "-nan", "+nan", "-nan(ind)", "null", "none", "<na>"}
)
"""What stands in a cell that has no value, in lower case."""

_ONE_DIGIT = str.maketrans("23456789", "1" * 8)
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"


def _spelling(fraction: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
        ([-+\u2212]?) (?=[.,]?\d)
        (\d* | [1-9]\d{{0,2}} (?:[{thousands}{_SPACES}]\d{{3}})+ (?![eEdDqQ]))
        ({fraction})?
        # Fortran drops the letter from an exponent of three digits: 1.0-100.
        (?: [eEdDqQ]([-+\u2212]?\d+) | (?(3)([-+]\d{{3}})) )?
        """,
        re.ASCII | re.VERBOSE,
    )


_SPELLINGS = {".": _spelling(r"\.\d*", ","), ",": _spelling(r",\d+", ".")}


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The number that the text spells with this decimal mark, or None.

    Fortran's `1.0D+03` and `1.0-100` are numbers, and so is `1,234.5`. `nan` and `inf` are not.
    """
    match = _SPELLINGS[decimal].fullmatch(text.strip())
    if not match:
        return None
    sign, whole, fraction, exponent, bare = match.groups("")
    digits = whole if whole.isdigit() else "".join(filter(str.isdigit, whole))
    return float(f"{sign}{digits}.{fraction[1:]}e{exponent or bare or 0}".replace("\u2212", "-"))


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(spelling.fullmatch(text) for spelling in _SPELLINGS.values())


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that cells prove: 0,5 proves the comma, while 5 and 1,234 prove none."""
    shown: set[str] = set()
    # One cell of each pattern of digits is enough, and there are few patterns.
    for pattern in set("\n".join(cells).translate(_ONE_DIGIT).split("\n")):
        marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(pattern)]
        if len(marks) == 1:
            shown.add(marks[0])
    return shown
