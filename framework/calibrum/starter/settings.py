"""Find the named numbers in a solver's input file, and turn it into a template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from calibrum.tables import parse_number

_NUMBER = r"(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)"
_NAME = r"(?P<name>[A-Za-z_][\w.%-]{0,60}(?:\(\d+\))?)"
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"^\s*{_NUMBER}\s*(?:=:|[#!]|//)\s*{_NAME}",  # 0.5 =: mu, and 0.5 ! mu
        # mu = 0.5, and "mu": 0.5. A list of numbers is left alone.
        rf"(?<![\w.%-]){_NAME}[\"']?\s*[=:]\s*[\"']?{_NUMBER}(?![\w.:/*-]|\s*,?\s*[-+]?\.?\d)",
        rf"<{_NAME}(?:\s[^<>]*)?>\s*{_NUMBER}\s*<",  # <mu>0.5</mu>
        rf"^\s*{_NAME}[\s,]+{_NUMBER}\s*;?\s*(?:$|[#!]|//)",  # mu 0.5
    )
]
_REMARK = re.compile(r"[#!]|//|^\s*[%;*]")
_JINJA = re.compile(r"\{[{%#]")
_RESERVED = re.compile(
    "and|or|not|in|is|if|else|true|false|none|self|loop|chain|draw|run"
    "|sqrt|exp|log|log10|sin|cos|tan|radians|degrees|pi|abs|min|max|range",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Setting:
    """A number that has a name beside it."""

    name: str
    text: str
    file: str
    line: int
    start: int
    """Its position in the file's text."""

    @property
    def value(self) -> float:
        return parse_number(self.text) or 0.0

    @property
    def is_whole(self) -> bool:
        """Whether it is written like a count or a switch."""
        return self.text.lstrip("+-").isdigit()


def find_settings(texts: dict[str, str]) -> list[Setting]:
    """The settings in the text of each file, under names that are distinct and fit a template."""
    repeats: dict[str, int] = {}
    settings = []
    for found in (setting for file, text in texts.items() for setting in _in_file(file, text)):
        stem = name = re.sub(r"\W+", "_", found.name).strip("_")
        if _RESERVED.fullmatch(name) or not name[:1].isalpha():
            stem = name = f"p_{name}"
        while name in repeats:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem]}"
        repeats[name] = 1
        settings.append(replace(found, name=name))
    return settings


def as_template(text: str, settings: Sequence[Setting]) -> str:
    """The text with a field in place of each setting. All the rest renders as it stands."""
    parts, end = [], 0
    for setting in settings:
        parts += [_literal(text[end : setting.start]), f"{{{{ {setting.name} }}}}"]
        end = setting.start + len(setting.text)
    return "".join([*parts, _literal(text[end:])])


def _literal(text: str) -> str:
    return _JINJA.sub(lambda opening: f"{{{{ '{opening[0]}' }}}}", text)


def _in_file(file: str, text: str) -> list[Setting]:
    settings = []
    for number, line in enumerate(re.finditer(r"[^\n]*\n|[^\n]+", text), 1):
        remark = _REMARK.search(line[0])
        end = remark.start() if remark else len(line[0])
        matches = {m.start("number"): m for form in _FORMS for m in form.finditer(line[0])}
        settings += [
            Setting(match["name"], match["number"], file, number, line.start() + start)
            for start, match in sorted(matches.items())
            if start < end
        ]
    return settings
