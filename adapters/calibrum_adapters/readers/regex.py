"""Numbers picked from a log by a regular expression."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import field_validator

from calibrum import InputError, Reader, RunFailed, Series, parse_number, read_text


class RegexReader(Reader):
    """Numbers that a regular expression finds in a log or any other text."""

    pattern: str
    """Its groups hold the numbers, one or several each. A group named `along` is the coordinate."""
    match: Literal["first", "last", "all"] | None = None
    """Which matches count. By default the last, or all if there is a group named `along`."""

    @field_validator("pattern")
    @classmethod
    def _captures(cls, pattern: str) -> str:
        try:
            compiled = re.compile(pattern, re.MULTILINE)
        except re.error as error:
            raise InputError(f"'{pattern}' is not a regular expression: {error}") from None
        if not _value_groups(compiled):
            raise InputError(r"put the number in brackets, as in 'misfit = (\S+)'")
        return pattern

    @property
    def has_coordinates(self) -> bool:
        return "along" in re.compile(self.pattern).groupindex

    def parse(self, path: Path) -> Series:
        text, compiled = read_text(path), re.compile(self.pattern, re.MULTILINE)
        along = compiled.groupindex.get("along")
        which = self.match or ("all" if along else "last")
        matches = list(compiled.finditer(text))
        if not matches:
            raise RunFailed(f"nothing in {path.name} matches '{self.pattern}'")
        matches = {"first": matches[:1], "last": matches[-1:], "all": matches}[which]
        groups = _value_groups(compiled)
        rows = [_numbers(match, groups, path) for match in matches]
        if len({len(row) for row in rows}) > 1:
            raise RunFailed(f"{path.name}: the matches do not all hold as many numbers")
        values = np.array(rows).T
        values = values[0] if len(values) == 1 else values
        if along:
            return Series(values, [_numbers(match, [along], path)[0] for match in matches])
        return Series(values if which == "all" else values[..., 0])


def _value_groups(pattern: re.Pattern[str]) -> list[int]:
    return [n for n in range(1, pattern.groups + 1) if n != pattern.groupindex.get("along")]


def _numbers(match: re.Match[str], groups: list[int], path: Path) -> list[float]:
    numbers = []
    for group in groups:
        if match[group] is None and len(groups) > 1:
            continue
        for word in re.split(r"[,;]?\s+|;", (match[group] or "").strip().rstrip(",;")):
            # 1,234 is left unread: it may be one number, with either meaning, or two.
            number = None if "," in word else parse_number(word)
            if number is None:
                line = match.string.count("\n", 0, max(match.start(group), match.start())) + 1
                raise RunFailed(f"{path.name}, line {line}: '{word:.60}' is not a number")
            numbers.append(number)
    return numbers
