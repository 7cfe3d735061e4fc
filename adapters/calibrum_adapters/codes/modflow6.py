"""MODFLOW 6, from a folder that holds `mfsim.nam`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import ClassVar

from calibrum import InputError
from calibrum_adapters.codes.case_command import CaseCommand, early_stop_reason
from calibrum_adapters.codes.case_folder import NUMBER, CaseFolder, Slot, Span
from calibrum_adapters.inputs import is_outside

FLAGS = re.IGNORECASE | re.MULTILINE
PATH = r"""(?:'([^'\n]+)'|"([^"\n]+)"|(\S+))"""
KEYWORD_LINE = re.compile(r"^[ \t]*[a-z][^#!\n]*", FLAGS)
"""Leaves out comments and rows of numbers."""
NAME_FILE = re.compile(r"^[ \t]*BEGIN[ \t]+(?:MODELS|PACKAGES)\b", FLAGS)
LISTED = re.compile(rf"^[ \t]*[\w-]+6[ \t]+(?:FILEIN[ \t]+)?{PATH}", FLAGS)
SUBPACKAGE = re.compile(rf"6[ \t]+FILEIN[ \t]+{PATH}", FLAGS)
DATA = re.compile(rf"(?:OPEN/CLOSE|[a-z][ \t]+FILEIN)[ \t]+{PATH}", FLAGS)
OUTPUT = re.compile(rf"(?:\bFILEOUT|^[ \t]*LIST)[ \t]+{PATH}", FLAGS)
ARRAY = re.compile(
    rf"^[ \t]*(?:CONSTANT[ \t]+(?P<constant>{NUMBER})"
    rf"|(?P<source>INTERNAL|OPEN/CLOSE[ \t]+{PATH})(?:.*?\bFACTOR[ \t]+(?P<factor>{NUMBER}))?"
    r"|(?P<name>[a-z]\w*)(?:[ \t]+LAYERED)?[ \t]*$|(?:BEGIN|END)\b)",
    FLAGS,
)


class Modflow6(CaseCommand):
    """Runs MODFLOW 6. Parameters take the names of arrays, in lower case: `k` for a constant,
    `k_2` for its second layer, and `k_factor` to multiply an array that is given cell by cell."""

    title: ClassVar[str] = "MODFLOW 6"
    programs: ClassVar[list[list[str]]] = [["mf6"]]
    reader_kinds: ClassVar[dict[str, str]] = {
        "*.csv": "modflow6-observations",
        "*.hds": "modflow6-heads",
        "*.ucn": "modflow6-heads",
    }

    def scan(self, case: CaseFolder) -> None:
        packages = ["mfsim.nam"]
        for file in packages:
            text = case.read(file)
            lines = list(KEYWORD_LINE.finditer(text))
            is_name_file = any(_search(NAME_FILE, lines))
            for span in _paths(LISTED if is_name_file else SUBPACKAGE, lines):
                if (found := case.follow(file, span)) and found not in packages:
                    packages.append(found)
            for span in _paths(DATA, lines):
                case.follow(file, span)
            for span in _paths(OUTPUT, lines):
                if is_outside(output := text[slice(*span)].replace("\\", "/")):
                    raise InputError(
                        f"{case.folder / file} writes {output}, which is outside the case's "
                        "folder, so runs would share it"
                    )
                case.output_folders.append(str(PurePosixPath(output).parent))
            for slot in _arrays(file, lines):
                case.add(slot)

    def fault(self, log: str) -> str | None:
        # With CONTINUE in mfsim.nam, a run that did not converge still terminates normally.
        if found := re.search(r"Simulation convergence failure.*", log):
            return found[0]
        if found := re.search(r"ERROR REPORT:\s+(?:1\.)?(.+?)(?:\n\s*\n|\Z)", log, re.DOTALL):
            return found[1]
        return None if "Normal termination" in log else early_stop_reason(log)


def _search(pattern: re.Pattern[str], lines: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    return filter(None, (pattern.search(line.string, *line.span()) for line in lines))


def _paths(pattern: re.Pattern[str], lines: list[re.Match[str]]) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for found in _search(pattern, lines))


def _arrays(file: str, lines: list[re.Match[str]]) -> Iterator[Slot]:
    """A slot for each array's constant or factor. Layers, or periods, are numbered in turn."""
    records, name = [], ""
    for found in _search(ARRAY, lines):
        if not (found["constant"] or found["source"]):
            name = (found["name"] or "").lower()
        elif name:
            records.append((name, found))
    total, seen = Counter(name for name, _ in records), Counter[str]()
    for name, found in records:
        seen[name] += 1
        number = f"_{seen[name]}" if total[name] > 1 else ""
        if found["constant"]:
            yield Slot(file, f"{name}{number}", found.span("constant"))
        elif found["factor"]:
            yield Slot(file, f"{name}_factor{number}", found.span("factor"))
        else:
            yield Slot(file, f"{name}_factor{number}", (found.end(), found.end()), " FACTOR ")
