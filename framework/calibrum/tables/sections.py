"""Tell rows from titles, headers and footers, and pick one table of a file that has several."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby

from calibrum.errors import InputError
from calibrum.tables.headers import are_units, names_in
from calibrum.tables.layout import TableLayout
from calibrum.tables.lines import NUMBERS_ONLY, Line, sample
from calibrum.tables.numbers import is_number

_RULE = re.compile(r"[\s|+:]*[-=_]{3}[-=_\s|+:,;]*|```\w*")
_BROKEN_NUMBER = re.compile(r"[-+]?inf(?:inity)?|[<>#].*|[-+.,*\d][-+.,*\d\seEdD]*", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average|avg|median|std?)[.:]?", re.IGNORECASE)
_MOST_PREAMBLE_ROWS = 3
"""A few narrow rows above a table are a date or a count. More of them are a table of their own."""

Kind = Enum("Kind", "BLANK COMMENT TEXT MIXED ROW")
"""MIXED has both words and numbers where numbers belong: a title, or a row with a bad cell."""


@dataclass
class Section:
    """One table: the lines above it, and its rows."""

    head: list[Line] = field(default_factory=list)
    rows: list[Line] = field(default_factory=list)


class RowShape:
    """What the rows of a file look like: how many cells they have, and which hold numbers."""

    def __init__(self, lines: Sequence[Line], empty: frozenset[str]) -> None:
        self.empty = empty
        weights: dict[int, float] = defaultdict(float)
        sampled = sample([line for line in lines if any(line.cells)])
        for line in sampled:
            # A title with a year in it counts for little beside a line of numbers.
            weights[len(line.cells)] += (sum(map(is_number, line.cells)) / line.filled) ** 2
        self.width = max(weights, key=lambda width: (weights[width], width), default=0)
        votes: Counter[int] = Counter()
        for line in sampled:
            if len(line.cells) == self.width and any(map(is_number, line.cells)):
                for index, cell in enumerate(line.cells):
                    if is_number(cell):
                        votes[index] += 2
                    elif self.is_word(cell):
                        votes[index] -= 1
        self.numeric = [index for index, count in votes.items() if count > 0]

    def is_word(self, cell: str) -> bool:
        """Whether a cell is neither a number, nor empty, nor a number gone wrong."""
        return not (is_number(cell) or cell.lower() in self.empty or _BROKEN_NUMBER.fullmatch(cell))

    def kind(self, line: Line, after_blank: bool) -> Kind:
        """What a line is, as far as the line alone tells."""
        if NUMBERS_ONLY.fullmatch(line.text) or line.text == '""':
            return Kind.ROW
        if line.comment:
            return Kind.COMMENT
        if not any(line.cells) or (_RULE.fullmatch(line.text) and line.text.strip() != "---"):
            return Kind.BLANK
        cells = [line.cells[index] for index in self.numeric if index < len(line.cells)]
        if not any(map(self.is_word, cells)):
            return Kind.ROW if any(cells) or any(map(is_number, line.cells)) else Kind.MIXED
        stands_out = after_blank or len(line.cells) != self.width or _TOTAL.fullmatch(line.cells[0])
        if not any(map(is_number, cells)) or (self.has_label(line) and stands_out):
            return Kind.TEXT
        return Kind.MIXED

    def has_label(self, line: Line) -> bool:
        """Whether a line starts with a word where rows start with a number."""
        return 0 in self.numeric and self.is_word(line.cells[0])


def find_section(lines: list[Line], separator: str, source: str, layout: TableLayout) -> Section:
    """The file's table, or the one that `layout.section` picks."""
    shape = RowShape(lines, layout.empty_cells())
    sections = _split(lines, shape, separator, layout.section is not None)
    if not sections:
        raise InputError(f"{source} has no rows of numbers")
    if layout.section is None:
        sections = _join_pages(sections)
    section = _pick(sections, layout.section, source)
    _trim(section, shape, layout)
    for line in section.rows:
        # The line may be a total. Whichever column is read, its numbers must not pass for a row.
        if line.cells[0].isalpha() and shape.has_label(line):
            raise InputError(
                f"{source}, line {line.number}: '{line.cells[0]:.60}' is not a number, as the rest "
                "of the first column is; if the line is no row, start it with #"
            )
    return section


def _split(lines: list[Line], shape: RowShape, separator: str, at_comments: bool) -> list[Section]:
    kinds: list[tuple[Line, Kind]] = []
    kind = Kind.TEXT
    for line in lines:
        if (kind := shape.kind(line, kind is Kind.BLANK)) is not Kind.BLANK:
            kinds.append((line, kind))
    breaks = {Kind.TEXT, Kind.COMMENT} if at_comments else {Kind.TEXT}
    sections = [Section()]
    for _, group in groupby(kinds, key=lambda pair: pair[1] in breaks):
        run, section = list(group), sections[-1]
        if not any(kind is Kind.ROW for _, kind in run):
            section.head += [line for line, _ in run]
            continue
        for line, kind in run:
            if not section.rows and not _starts_rows(line, kind, section.head, shape, separator):
                section.head.append(line)
            elif kind is not Kind.COMMENT:
                section.rows.append(line)
        sections.append(Section())
    footer = sections.pop().head
    if len(sections) > 1 and _is_preamble(sections[0], sections[1], shape, separator):
        preamble = sections.pop(0)
        sections[0].head[:0] = preamble.head + preamble.rows
    if sections and len(shape.numeric) == 1:
        _keep_bad_rows(sections[0], sections[-1], footer, shape)
    return sections


def _starts_rows(line: Line, kind: Kind, head: list[Line], shape: RowShape, separator: str) -> bool:
    if kind is not Kind.MIXED:
        return kind is Kind.ROW
    if is_number(line.cells[0]):
        return len(line.cells) == shape.width
    return _ends_in_header(head, shape.width, separator)


def _ends_in_header(head: list[Line], width: int, separator: str) -> bool:
    return any(not line.comment and names_in(line, width, separator) for line in head[-1:])


def _is_preamble(first: Section, second: Section, shape: RowShape, separator: str) -> bool:
    """Whether the first "rows" are a date, a count, or settings such as `rate,788`."""
    width = max(line.filled for line in first.rows)
    if width > 1 and _ends_in_header(first.head, width, separator):
        return False
    set_apart = second.head[0].number > first.rows[-1].number + 1
    settings = set_apart and all(shape.is_word(line.cells[0]) for line in first.rows)
    return settings or (width < shape.width and len(first.rows) <= _MOST_PREAMBLE_ROWS)


def _keep_bad_rows(first: Section, last: Section, footer: list[Line], shape: RowShape) -> None:
    """With one column of numbers, a bad cell makes the first or last row look like text."""
    above = [line for line in first.head[-2:] if len(line.cells) == shape.width > 1]
    if len(above) == 2 and above[1].number == above[0].number + 1 == first.rows[0].number - 1:
        cell = above[1].cells[shape.numeric[0]]
        if above[0].cells[shape.numeric[0]] and not are_units([cell]) and all(above[0].cells):
            first.rows.insert(0, first.head.pop())
    adjoins = footer and footer[0].number == last.rows[-1].number + 1
    if adjoins and len(footer[0].cells) == shape.width:
        last.rows.append(footer[0])


def _trim(section: Section, shape: RowShape, layout: TableLayout) -> None:
    """Drop what only looks like a row: dashes for units, and a closing remark or total."""
    rows = section.rows
    if len(rows) > 1 and len(rows[0].cells) > 1 and set(rows[0].cells) - {""} == {"-"}:
        del rows[0]
    if all(_TOTAL.fullmatch(line.cells[0]) for line in rows):
        return
    while len(rows) > 1 and shape.is_word((last := rows[-1].cells)[0]):
        is_total = _TOTAL.fullmatch(last[0]) and not layout.from_solver
        is_remark = len(last) == 1 and shape.width > 1
        if not (is_total or is_remark):
            break
        rows.pop()


def _join_pages(sections: list[Section]) -> list[Section]:
    """A header that is merely repeated, with no new title, does not start another table."""
    joined = sections[:1]
    known = {line.text for line in sections[0].head}
    for section in sections[1:]:
        if all(line.text in known for line in section.head):
            joined[-1].rows += section.rows
        else:
            joined.append(section)
            known = {line.text for line in section.head}
    return joined


def _pick(sections: list[Section], wanted: str | int | None, source: str) -> Section:
    if wanted is None:
        found = sections
    elif isinstance(wanted, int):
        found = sections[wanted : wanted + 1]
    else:
        words = r"\s*".join(map(re.escape, re.findall(r"[\w.]+|\S", wanted)))
        phrase = re.compile(rf"(?<![\w.]){words}(?!\w|\.\d)", re.IGNORECASE)
        found = [s for s in sections if any(phrase.search(line.text) for line in s.head)]
    if len(found) == 1:
        return found[0]
    listed = "".join(f"\n  {n}: {_title(section)}" for n, section in enumerate(sections[:10]))
    if wanted is None:
        problem = "text interrupts the numbers. Correct it, or if it starts another table, pick one"
    else:
        problem = f"{len(found) or 'no'} sections match {wanted!r}. Pick one"
    raise InputError(
        f"{source}: {problem} with `section`, by its index or by words above it:{listed}"
    )


def _title(section: Section) -> str:
    rows = f"rows on lines {section.rows[0].number} to {section.rows[-1].number}"
    if not section.head:
        return rows
    return f"{rows}, under '{section.head[0].text.strip():.60}' (line {section.head[0].number})"
