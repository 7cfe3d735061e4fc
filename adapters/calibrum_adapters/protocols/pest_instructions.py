"""PEST's instruction files, which say where in an output file each observation stands."""

import re
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, PrivateAttr, model_validator

from calibrum import (
    InputError,
    Reader,
    RunFailed,
    Series,
    StudyPath,
    read_table,
    suggest,
)
from calibrum_adapters.protocols.pest_templates import read_marked
from calibrum_adapters.scalars import number_in

_GRAMMAR = {
    "lines": r"l(?P<first>0*[1-9]\d*)",
    "tab": r"t(?P<first>\d+)",
    "whitespace": r"w",
    "non-fixed": r"!(?P<name>[^!]+)!",
    "fixed": r"\[(?P<name>[^]]+)\](?P<first>0*[1-9]\d*):(?P<last>\d+)",
    "semi-fixed": r"\((?P<name>.+)\)(?P<first>0*[1-9]\d*):(?P<last>\d+)",
}
_TO_NEXT_WORD = re.compile(r"\S*\s+(?=\S)|[^,]*,")
_WORD = re.compile(r"[^\s,]+")
_NEXT_WORD, _NEXT_CELL = re.compile(r"\s*+([^\s,]+)"), re.compile(r"\s*+,?\s*+([^\s,]+)")


class Instruction(NamedTuple):
    kind: str
    text: str
    """A marker's text, or an observation's name in lower case."""
    first: int = 0
    last: int = 0

    @property
    def observes(self) -> bool:
        return self.kind in ("non-fixed", "fixed", "semi-fixed") and self.text != "dum"


InstructionLines = dict[int, list[Instruction]]
"""The instructions, by the line of the instruction file on which they start."""


class InstructionReader(Reader):
    """The observations that a PEST instruction file reads, as one vector."""

    instructions: StudyPath
    """The .ins file."""
    names: str | list[str] = Field(default="*", min_length=1)
    """Which observations to keep, in this order: names, or patterns such as "head*"."""
    names_from: StudyPath | None = None
    """A table with a column that names them, such as the observation file."""

    _lines: InstructionLines = PrivateAttr()
    _kept: list[str] = PrivateAttr()

    @model_validator(mode="after")
    def _load(self) -> Self:
        self._lines = parse_instructions(self.instructions)
        known = {
            item.text: None for items in self._lines.values() for item in items if item.observes
        }
        wanted = [self.names] if isinstance(self.names, str) else self.names
        if self.names_from:
            if wanted != ["*"]:
                raise InputError("give `names` or `names_from`, not both")
            table = read_table(self.names_from)
            columns = map(table.text, range(table.width))
            wanted = max(columns, key=lambda cells: sum(cell.lower() in known for cell in cells))
        self._kept = []
        for name in map(str.lower, wanted):
            found = [name] if name in known else [n for n in known if fnmatchcase(n, name)]
            if not found:
                raise InputError(f"{self.instructions} reads no '{name}'; {suggest(name, known)}")
            self._kept += found
        return self

    def parse(self, path: Path) -> Series:
        cursor = _Cursor([line.decode("latin-1") for line in path.read_bytes().splitlines()])
        found: dict[str, float] = {}
        for number, items in self._lines.items():
            try:
                cursor.follow(items, found)
            except RunFailed as error:
                cause = str(error).encode("latin-1", "replace").decode(errors="replace")
                raise RunFailed(
                    f"{path.name}, line {max(cursor.row, 0) + 1}: {cause} "
                    f"({self.instructions.name}, line {number})"
                ) from None
        values = [found[name] for name in self._kept]
        return Series(values if len(values) > 1 else values[0])


def parse_instructions(path: Path) -> InstructionLines:
    """Read an instruction file, or raise `InputError` naming the line at fault."""
    marker, lines = read_marked(path, ("pif", "jif"))
    escaped = re.escape(marker)
    tokens = re.compile(rf"{escaped}([^{escaped}]+){escaped}|([^\s{escaped}]+|{escaped})")
    parsed: InstructionLines = {}
    seen: set[str] = set()
    for number, line in enumerate(lines, 2):
        continued = bool(parsed) and line.lstrip().startswith("&")
        items = []
        for text, word in tokens.findall(line.strip()[1:] if continued else line.strip()):
            item = Instruction("marker", text) if text else _instruction(word.lower())
            if item is None:
                raise InputError(f"{path}, line {number}: '{word:.60}' is not an instruction")
            if item.observes:
                if item.text in seen:
                    raise InputError(f"{path}, line {number}: '{item.text}' is read twice")
                seen.add(item.text)
            items.append(item)
        if continued:
            parsed[next(reversed(parsed))] += items
        elif items and items[0].kind not in ("marker", "lines"):
            raise InputError(f"{path}, line {number}: a line must start with a marker or with lN")
        elif items:
            parsed[number] = items
    return parsed


def _instruction(word: str) -> Instruction | None:
    for kind, pattern in _GRAMMAR.items():
        if match := re.fullmatch(pattern, word):
            parts = match.groupdict()
            first, last = int(parts.get("first", 0)), int(parts.get("last", 0))
            backwards = "last" in parts and last < first
            return None if backwards else Instruction(kind, parts.get("name", ""), first, last)
    return None


class _Cursor:
    """A place in the output file. It only ever moves on."""

    def __init__(self, lines: list[str]) -> None:
        self.lines, self.row, self.column = lines, -1, 0

    def follow(self, items: list[Instruction], found: dict[str, float]) -> None:
        """Carry out one line of instructions, and note the observations that it reads."""
        start = next((n for n, item in enumerate(items) if item.kind != "marker"), len(items))
        if start:
            self._search([item.text for item in items[:start]])
        kind = "marker"
        for item, after in zip_longest(items[start:], items[start + 1 :]):
            before, kind, name = kind, item.kind, item.text
            if kind == "non-fixed":
                ending = after.text if after and after.kind == "marker" else ""
                text = self._next_word(_NEXT_WORD if before == "marker" else _NEXT_CELL, ending)
            elif kind in ("fixed", "semi-fixed"):
                text = self._in_columns(item)
            else:
                self._move(item)
                continue
            if text and name == "dum":
                continue
            if (number := number_in(text)) is None:
                raise RunFailed(f"expected a number for {name}, found '{text:.60}'")
            found[name] = number

    def _search(self, markers: list[str]) -> None:
        """Go to the next line that has all of these markers, in this order."""
        for row in range(self.row + 1, len(self.lines)):
            line, column = self.lines[row], 0
            for marker in markers:
                if (column := line.find(marker, column)) < 0:
                    break
                column += len(marker)
            else:
                self.row, self.column = row, column
                return
        raise RunFailed("no later line has " + " and then ".join(f"'{m}'" for m in markers))

    def _move(self, item: Instruction) -> None:
        if item.kind == "lines":
            if self.row + item.first >= len(self.lines):
                raise RunFailed(f"the file ends before l{item.first} is done")
            self.row, self.column = self.row + item.first, 0
        elif item.kind == "tab":
            self.column = item.first
        elif item.kind == "whitespace":
            if not (match := _TO_NEXT_WORD.match(self.lines[self.row], self.column)):
                raise RunFailed("the line has no further word")
            self.column = match.end()
        elif (found := self.lines[self.row].find(item.text, self.column)) >= 0:
            self.column = found + len(item.text)
        else:
            raise RunFailed(f"the rest of the line lacks '{item.text}'")

    def _next_word(self, pattern: re.Pattern[str], ending: str) -> str:
        """The next word, which a marker that follows may cut short."""
        line = self.lines[self.row]
        if not (word := pattern.match(line, self.column)):
            return ""
        start, end = word.span(1)
        cut = line.find(ending, start + 1, end + len(ending)) if ending else -1
        self.column = end if cut < 0 else cut
        return line[start : self.column]

    def _in_columns(self, item: Instruction) -> str:
        """What stands in these columns, or for `(name)`, the whole word that reaches into them."""
        line = self.lines[self.row]
        start, end = item.first - 1, item.last
        if item.kind == "semi-fixed":
            if not (word := _WORD.search(line, start)) or word.start() >= end:
                return ""
            start, end = word.span()
            while start and line[start - 1] not in " \t,":
                start -= 1
        self.column = end
        return line[start:end].strip()
