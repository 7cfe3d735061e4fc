"""How a result was made. A report is sent to others, so it names no folder and no secret."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from calibrum.plots import stored
from calibrum.report.blocks import Block, table
from calibrum.results.file import ResultFile

_LONGEST_LIST = 12
"""A longer list of values is given by its length, and a longer table of priors is folded."""
_PRIVATE_KEYS = ("env", "headers")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


def blocks(result: ResultFile) -> list[Block | None]:
    settings = stored.settings(result)
    priors = ([name, _written(prior, outer=True)] for name, prior in settings["parameters"].items())
    rows = []
    for key, value in settings.items():
        if key == "observations":
            rows += [[f"{key}.{name}", _written(part, outer=True)] for name, part in value.items()]
        elif key not in ("parameters", "campaign") and not _empty(value):
            parts = value if key == "analyses" else [value]
            rows += [[key, _written(part, outer=True)] for part in parts]
    packages: dict[str, list[str]] = {}
    for plugin, package in result.summary().get("plugins", {}).items():
        packages.setdefault(_written(package), []).append(plugin)
    versions = ", ".join(map(" ".join, result.read("study/versions").items()))
    software = ([package, ", ".join(plugins)] for package, plugins in packages.items())
    folded = len(settings["parameters"]) > _LONGEST_LIST
    return [
        table("Priors", ["Parameter", "Settings"], priors, 2, folded),
        table("The study, with its defaults", ["Table", "Settings"], rows, 2),
        table("Plugins", ["Package", "Plugins used"], software, 2),
        f"Run with {versions}.",
    ]


def _empty(value: Any) -> bool:
    return value is None or value in ([], {})


def _written(value: Any, outer: bool = False) -> str:
    """A setting much as a study file would give it."""
    if isinstance(value, Mapping):
        pairs = ", ".join(
            f"{key} = {'(not shown)' if key in _PRIVATE_KEYS else _written(part)}"
            for key, part in value.items()
            if not _empty(part)
        )
        return pairs if outer else f"{{ {pairs} }}"
    if isinstance(value, list):
        few = len(value) <= _LONGEST_LIST
        return f"[{', '.join(map(_written, value))}]" if few else f"({len(value):,} values)"
    if isinstance(value, str):
        return PurePath(value).name if PurePath(value).is_absolute() else _LOGIN.sub("", value)
    return f"{value:.15g}" if isinstance(value, float) else str(value).lower()
