"""MODFLOW 6, from a folder that holds `mfsim.nam`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import ClassVar

from calibrum import InputError
from calibrum_adapters.codes.case import NUMBER, Case, Slot, Span, is_outside
from calibrum_adapters.codes.case_command import CaseCommand, last_words

FLAGS = re.IGNORECASE | re.MULTILINE
PATH = r"""(?:'([^'\n]+)'|"([^"\n]+)"|(\S+))"""
COMMENT = re.compile(r"(?:^|(?<=[ \t]))(?:#|!|//).*", re.MULTILINE)
PACKAGE = re.compile(
    rf"(?:\bFILEIN|^[ \t]*[a-z]+6(?:-[a-z]+6)?(?![ \t]+FILE(?:IN|OUT)\b))[ \t]+{PATH}", FLAGS
)
DATA = re.compile(rf"\bOPEN/CLOSE[ \t]+{PATH}", FLAGS)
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

    def scan(self, case: Case) -> None:
        packages = ["mfsim.nam"]
        for file in packages:
            text = COMMENT.sub(lambda comment: " " * len(comment[0]), case.read(file))
            for span in _paths(PACKAGE, text):
                # Outside name files, a row may begin with a user's label such as "well6".
                if _names_a_package(text, span) and (found := case.follow(file, span)):
                    packages += [found] * (found not in packages)
            for span in _paths(DATA, text):
                case.follow(file, span)
            for span in _paths(OUTPUT, text):
                if is_outside(output := text[slice(*span)].replace("\\", "/")):
                    raise InputError(
                        f"{case.folder / file} writes {output}, which is outside the case's "
                        "folder, so runs would share it"
                    )
                case.output_folders.append(str(PurePosixPath(output).parent))
            for slot in _arrays(file, text):
                case.add(slot)

    def fault(self, log: str) -> str | None:
        # With CONTINUE in mfsim.nam, a run that did not converge still terminates normally.
        if found := re.search(r"Simulation convergence failure.*", log):
            return found[0]
        if found := re.search(r"ERROR REPORT:\s+(?:1\.)?(.+?)(?:\n\s*\n|\Z)", log, re.DOTALL):
            return found[1]
        return None if "Normal termination" in log else last_words(log)


def _paths(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for found in pattern.finditer(text))


def _names_a_package(text: str, span: Span) -> bool:
    line = text[text.rfind("\n", 0, span[0]) + 1 : span[0]]
    return "filein" in line.lower() or bool(re.search(r"BEGIN\s+(PACKAGES|MODELS)", text, FLAGS))


def _arrays(file: str, text: str) -> Iterator[Slot]:
    """A slot for each array's constant or factor. Layers, or periods, are numbered in turn."""
    records, name = [], ""
    for found in ARRAY.finditer(text):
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
