"""FreeFEM, from a script that declares its parameters as `real` variables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from calibrum import Reader, RunFailed, Series, parse_number
from calibrum_adapters.codes.case_command import CaseCommand
from calibrum_adapters.codes.case_folder import NUMBER, CaseFolder, Span, numbers_in

STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|/\*[\s\S]*?\*/')
INPUT = re.compile(
    r'\b(?:(include|load)|(?:\w*read\w*|gmshload\w*|ifstream\s+\w+)\s*\()\s*"([^"]+)"'
)
DECLARATION = re.compile(r"\breal(?:\[int\])?\s+[^;{]+;")
VALUE = re.compile(
    rf"(?:real\S*\s|,)\s*(\w+)\s*=\s*"
    rf'(?:({NUMBER})|getARGV\(\s*"[^"]*"\s*,\s*({NUMBER})\s*\)|\[([^\]]*)\])(?=\s*[,;])'
)
ASSIGNED = re.compile(
    r'(?:\A|[;{})"]|\belse)\s*(\w+)(?:\[[^\]\n]*\]|\([^()\n]*\))?\s*=(?!=)(?![^;]*\b\1\b)'
    r"|>>\s*(\w+)"
)
"""A statement that gives a variable a value which does not stem from its old one."""
SINGULAR = re.compile(r"Error umfpack\w*\s.*status\s+1\b")
ERROR = re.compile(
    r"^.*(?:Exec error|Compile error|Assertion fail|Error line|Error umfpack).*", re.M
)


class FreeFem(CaseCommand):
    """Runs a FreeFEM script. Parameters take the names of its `real` variables and arrays."""

    title: ClassVar[str] = "FreeFEM"
    programs: ClassVar[list[list[str]]] = [["FreeFem++", "-nw", "-ne", "-v", "0"]]
    links_inputs: ClassVar[bool] = False

    script: str
    """The script to run, relative to `case`."""

    def scan(self, case: CaseFolder) -> None:
        scripts, overwritten = [self.script], dict[str, str]()
        for file in scripts:
            text = STRING_OR_COMMENT.sub(_blank_comment, case.read(file))
            for found in INPUT.finditer(text):
                # What the case lacks may come with FreeFEM, or be written by the script itself.
                target = case.follow(file, found.span(2), needed=False)
                if target and found[1] == "include" and target not in scripts:
                    scripts.append(target)
            case.add_numbered(file, _constants(text))
            overwritten |= {"".join(names): file for names in ASSIGNED.findall(text)}
        for key, slots in case.slots.items():
            if where := overwritten.get(key) or overwritten.get(re.sub(r"_\d+$", "", key)):
                case.ignored |= dict.fromkeys(slots, f"{where} assigns it another value")

    def steps(self) -> list[list[str]]:
        return super().steps() if self.command else [[*super().steps()[0], self.script]]

    def fault(self, log: str) -> str | None:
        if SINGULAR.search(log):
            return "a matrix is singular, so the solution means nothing"
        return found[0] if (found := ERROR.search(log)) else None


class ArrayReader(Reader):
    """An array as FreeFEM prints it with `file << u[]`: its length, then its values."""

    def parse(self, path: Path) -> Series:
        words = path.read_text(errors="replace").split()
        numbers = [parse_number(word) for word in words]
        if None in numbers:
            raise RunFailed(f"{path.name}: '{words[numbers.index(None)]:.40}' is not a number")
        if not numbers or numbers[0] != len(numbers) - 1:
            raise RunFailed(
                f"{path.name} announces {''.join(words[:1])} values, but holds {len(words[1:])}"
            )
        return Series([number for number in numbers[1:] if number is not None])


def _blank_comment(found: re.Match[str]) -> str:
    return found[0] if found[0].startswith('"') else " " * len(found[0])


def _constants(text: str) -> Iterator[tuple[str, Span]]:
    """Variables that start as plain numbers."""
    for declaration in DECLARATION.finditer(text):
        for found in VALUE.finditer(text, *declaration.span()):
            for span in numbers_in(text, found.span(found.lastindex or 0)):
                yield found[1], span
