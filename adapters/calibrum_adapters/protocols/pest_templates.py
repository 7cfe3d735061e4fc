"""PEST's template files: parameters in fields of fixed width."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from calibrum import InputError, Values, suggest
from calibrum_adapters.scalars import scalars
from calibrum_adapters.templates import Template

LARGEST_ROUNDING = 1e-3
"""The largest relative error with which a value may be rounded to fit its field."""


class TemplateField(NamedTuple):
    name: str
    width: int
    place: str


def read_marked(path: Path, keywords: tuple[str, ...]) -> tuple[str, list[str]]:
    """The marker that a PEST file's first line declares, and its other lines with their ends.

    PEST counts columns in bytes, which Latin-1 keeps as they are.
    """
    first, *lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines(True) or [b""]
    words = first.decode("latin-1").split()
    if len(words) != 2 or words[0].lower() not in keywords or not re.fullmatch(r"\W", words[1]):
        raise InputError(
            f"{path}, line 1: expected '{keywords[0]}' and a marker such as ~, "
            f"found '{' '.join(words):.60}'"
        )
    return words[1], [line.decode("latin-1") for line in lines]


class PestTemplate(Template):
    """The text of a .tpl file, and its fields. Their names are in lower case."""

    def __init__(self, path: Path) -> None:
        marker, lines = read_marked(path, ("ptf", "jtf"))
        self.text, self.label, self.names = "".join([marker, *lines]), str(path), set()
        self._parts: list[str | TemplateField] = []
        for number, line in enumerate(lines, 2):
            pieces, place = line.split(marker), f"{path}, line {number}"
            if len(pieces) % 2 == 0 or not all(piece.strip() for piece in pieces[1::2]):
                raise InputError(f"{place}: expected a name between two '{marker}'")
            self._parts += [
                TemplateField(piece.strip().lower(), len(piece) + 2, place) if index % 2 else piece
                for index, piece in enumerate(pieces)
            ]
        self.fields = [part for part in self._parts if isinstance(part, TemplateField)]
        self.narrowest: Mapping[str, TemplateField] = {}
        """The field that each parameter must also fit, which may be in another template."""

    def render(self, values: Values) -> str:
        given = {name.lower(): value for name, value in scalars(values)}
        filled = "".join(
            part if isinstance(part, str) else self._number(part, given).rjust(part.width)
            for part in self._parts
        )
        return filled.encode("latin-1").decode(errors="surrogateescape")

    def _number(self, field: TemplateField, given: Mapping[str, float]) -> str:
        name, width, place = self.narrowest.get(field.name, field)
        if name not in given:
            raise InputError(f"{place}: '{name}' is not a parameter; {suggest(name, given)}")
        if (text := fit_to_width(float(given[name]), width)) is None:
            raise InputError(
                f"{place}: {width} characters are too few for {name} = {given[name]:.6g}; "
                "widen the field"
            )
        return text


def fit_to_width(value: float, width: int) -> str | None:
    """The closest spelling that fits, or None. It has a point, or Fortran would supply one."""
    text = repr(value)
    if len(text) <= width and "." in text:
        return text
    exponent = math.floor(math.log10(abs(value) or 1))
    before_point, suffix = max(exponent + 1, 0), len(f"E{exponent}")
    most = width - len("-." if text.startswith("-") else ".")
    # The second try has a digit less, since rounding up may add one.
    for room in (most, most - 1):
        decimals = room - before_point
        if decimals >= 0 and exponent + 1 - before_point >= -suffix:
            text = f"{value:#.{decimals}f}"
            text = text.replace("0.", ".", 1) if exponent < 0 and decimals else text
        else:
            mantissa, power = f"{value:#.{min(max(room - suffix, 1), 17) - 1}e}".split("e")
            text = f"{mantissa}E{int(power)}"
        if len(text) <= width:
            return text if abs(float(text) - value) <= LARGEST_ROUNDING * abs(value) else None
    return None
