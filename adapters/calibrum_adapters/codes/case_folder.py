"""A solver's own input files, and the named numbers in them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from calibrum import InputError, suggest
from calibrum_adapters.inputs import is_outside

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"

Span = tuple[int, int]


@dataclass(frozen=True)
class Slot:
    """The place of one value in a file's text."""

    file: str
    name: str
    span: Span
    prefix: str = ""
    """What must be written before a value that the file leaves out."""

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


@dataclass
class CaseFolder:
    """The files that a solver reads, each by its path in a run's folder.

    They are found by following the solver's own references, so the outputs of earlier runs, and
    whatever else lies in `folder`, stay behind.
    """

    folder: Path
    files: dict[str, Path] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    slots: dict[str, list[Slot]] = field(default_factory=dict)
    """The slots that each name, bare or as `file:name`, may mean."""
    ignored: dict[Slot, str] = field(default_factory=dict)
    """Slots whose value the solver would ignore, each with the reason."""
    new_paths: dict[Slot, str] = field(default_factory=dict)
    """References to files outside `folder`, and what replaces them."""
    missing: dict[str, str] = field(default_factory=dict)
    """Files that the solver needs and `folder` lacks, each with the file that names it."""
    output_folders: list[str] = field(default_factory=list)

    def read(self, file: str) -> str:
        """Take a file as an input, and give its text."""
        source = self.files.setdefault(file, self.folder / file)
        if not source.is_file():
            raise InputError(f"model.case: {self.folder} has no {file}")
        self.texts[file] = source.read_text("utf-8-sig", "surrogateescape")
        return self.texts[file]

    def follow(self, file: str, span: Span, *, needed: bool = True, base: str = ".") -> str | None:
        """Take as an input the file named at `span`, relative to `base`, and give its new path."""
        written = self.texts[file][slice(*span)]
        target = os.path.normpath(os.path.join(base, written.replace("\\", "/")))  # noqa: PTH118
        source = self.folder / target
        if not os.path.isfile(source):  # noqa: PTH113 (a Path would raise for a long string)
            if needed:
                self.missing[target] = file
            return None
        if is_outside(target):
            known = (name for name, path in self.files.items() if path == source)
            target = next(known, f"linked/{len(self.files)}-{source.name.replace(' ', '_')}")
            self.new_paths[Slot(file, "", span)] = os.path.relpath(target, base)
        self.files[target] = source
        return target

    def add(self, slot: Slot) -> None:
        for key in (slot.name, str(slot)):
            self.slots.setdefault(key, []).append(slot)

    def add_numbered(self, file: str, places: Iterable[tuple[str, Span]]) -> None:
        """Add slots by name. A name that comes several times becomes name_1, name_2, ..."""
        places = list(places)
        total, seen = Counter(name for name, _ in places), Counter[str]()
        for name, span in places:
            seen[name] += 1
            self.add(Slot(file, f"{name}_{seen[name]}" if total[name] > 1 else name, span))

    def add_settings(self, file: str, setting: re.Pattern[str]) -> None:
        """Add the numbers that a pattern finds in its group `value`, under its group `name`."""
        text = self.texts[file]
        found = [(match["name"], match.span("value")) for match in setting.finditer(text)]
        self.add_numbered(file, ((n, one) for n, span in found for one in numbers_in(text, span)))

    def leave_unedited(self, file: str) -> None:
        """Leave a file unedited, since something else takes its place."""
        kept = {key: [s for s in slots if s.file != file] for key, slots in self.slots.items()}
        self.slots = {key: slots for key, slots in kept.items() if slots}
        self.new_paths = {slot: path for slot, path in self.new_paths.items() if slot.file != file}

    def slot(self, key: str) -> Slot:
        """The one slot that a key means, or `InputError`."""
        match self.slots.get(key, []):
            case [only] if only in self.ignored:
                raise InputError(f"changing {only} would have no effect: {self.ignored[only]}")
            case [only]:
                return only
            case []:
                names = (name for name in self.slots if (":" in name) == (":" in key))
                raise InputError(f"{self.folder} has no number '{key}'; {suggest(key, names)}")
            case several:
                raise InputError(
                    f"'{key}' is in several files; say which, as in set = "
                    f'{{ "{several[0]}" = ... }}: {", ".join(map(str, several))}'
                )

    def edited(self, values: Mapping[Slot, str]) -> dict[str, str]:
        """The text of each file that changes, with these values in their slots."""
        changes, texts = {**self.new_paths, **values}, dict[str, str]()
        for slot in sorted(changes, key=lambda slot: slot.span, reverse=True):
            text, (start, stop) = texts.get(slot.file, self.texts[slot.file]), slot.span
            texts[slot.file] = text[:start] + slot.prefix + changes[slot] + text[stop:]
        return texts


def numbers_in(text: str, span: Span) -> list[Span]:
    """The places of the numbers in a part of a text, or none if it holds other words too."""
    words = list(re.compile(r"[^\s,]+").finditer(text, *span))
    return [word.span() for word in words] if all(re.fullmatch(NUMBER, w[0]) for w in words) else []
