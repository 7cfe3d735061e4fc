"""Work out the study, and write it without replacing any file."""

import json
import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from calibrum.errors import InputError, suggest
from calibrum.starter.settings import Setting, as_template, find_settings
from calibrum.tables import read_table

MOST_GUESSED = 30
"""With more candidates than this, the user must pick the uncertain numbers."""
LARGEST_INPUT = 20_000_000
"""Bytes. A larger file is taken for a mesh or a field, and is not searched for settings."""
_SMALL_VALUE = 1e-3
"""A positive value below this, such as a conductivity, is taken to be uncertain by a factor."""
_CODE = re.compile(r".*\.(py|sh|bash|pl|r|m|jl|js|awk|jar)", re.IGNORECASE)
_SHELL_SIGNS = {"<", ">", ">>", "2>", "2>&1", "|", "&&", ";"}


def draft(
    command: Sequence[str],
    study: Path,
    inputs: Sequence[Path],
    vary: Sequence[str],
    output: Path | None,
    observations: Path | None,
) -> dict[Path, str]:
    """The text of the study and of its templates. Paths are relative to the current folder."""
    words = _words(command)
    named = [Path(word) for word in words if Path(word).is_file() and Path(word) != output]
    inputs = inputs or [path for path in named if path != Path(words[0]) and _may_be_input(path)]
    texts = {_in_run(path): _input_text(path) for path in inputs}
    if not texts:
        raise InputError("the command names no input file that exists; give it with --input")
    settings = find_settings(texts)
    varied = _choose(settings, vary, ", ".join(texts))
    templates = {s.file: Path(f"{Path(s.file).name}.tpl") for s in varied}
    if len(set(templates.values())) < len(templates):
        raise InputError(f"the templates of {', '.join(templates)} would have the same name")
    moved = {path: _in_run(path) for path in [*named, *inputs] if _in_run(path) in templates}
    copied = [path for path in [*named, *inputs] if path not in moved and not path.is_absolute()]
    moved |= {path: path.name for path in copied if ".." in path.parts}
    program = f"./{moved[Path(words[0])]}" if Path(words[0]) in moved else words[0]
    measured = _measured(observations) if observations else None
    facts = {
        "study": study,
        "command": [program, *(moved.get(Path(word), word) for word in words[1:])],
        "files": list(dict.fromkeys(str(p) if p in moved else p.parts[0] for p in copied)),
        "templates": templates,
        "parameters": [(setting, _prior(setting.value)) for setting in varied],
        "others": [setting.name for setting in settings if setting not in varied][:40],
        "output": _output(output, measured),
        "measured": measured,
        "sigma": "noise_sd" if any(setting.name == "sigma" for setting in varied) else "sigma",
    }
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False, default=str)
    page = environment.from_string(Path(__file__).with_name("study.toml.jinja").read_text("utf-8"))
    return {study: page.render(facts)} | {
        path: as_template(texts[file], [setting for setting in varied if setting.file == file])
        for file, path in templates.items()
    }


def write_new(files: dict[Path, str]) -> None:
    """Write all of the files, or none if one of them exists."""
    for path in files:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists, and nothing is overwritten; move it away first")
    for path, text in files.items():
        with path.open("xb") as file:
            file.write(text.encode(errors="surrogateescape"))


def _words(command: Sequence[str]) -> list[str]:
    try:
        one_string = len(command) == 1 and not Path(command[0]).is_file()
        words = shlex.split(command[0]) if one_string else list(command)
    except (OSError, ValueError) as error:
        raise InputError(f"the command cannot be split into words: {error}") from None
    if not words or _SHELL_SIGNS & set(words):
        raise InputError("expected a program and its arguments; put any shell syntax in a script")
    return words


def _may_be_input(path: Path) -> bool:
    small = path.stat().st_size <= LARGEST_INPUT
    return small and not _CODE.fullmatch(path.name) and b"\0" not in path.read_bytes()


def _input_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_INPUT:
        raise InputError(f"{path} is over {LARGEST_INPUT:,} bytes; make its template by hand")
    return path.read_bytes().decode("utf-8-sig", errors="surrogateescape")


def _in_run(path: Path) -> str:
    """Where a file goes in a run's folder."""
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.name if path.is_absolute() or ".." in path.parts else str(path)


def _choose(settings: list[Setting], vary: Sequence[str], files: str) -> list[Setting]:
    if not settings:
        raise InputError(
            f"{files}: found no named number, such as `K = 50`; write a name after each number "
            "to vary, as in `50 # K`, or make the template by hand"
        )
    names = [setting.name for setting in settings]
    wanted = set()
    for name in (name.strip() for listed in vary for name in listed.split(",")):
        found = [name] if name in names else [n for n in names if n.lower() == name.lower()]
        if not found:
            raise InputError(f"{files}: no number is named '{name}'; {suggest(name, names)}")
        wanted.update(found)
    chosen = [s for s in settings if (s.name in wanted if vary else not s.is_whole)]
    if not vary and not 0 < len(chosen) <= MOST_GUESSED:
        listed = ", ".join(names[:100]) + (", ..." if len(names) > 100 else "")
        raise InputError(f"{files}: pick the uncertain numbers with --vary, from: {listed}")
    return chosen


def _prior(value: float) -> str:
    """A first guess. Its median is the present value, at which the solver is known to work."""
    if 0 < value < _SMALL_VALUE:
        return f'prior = "loguniform", low = {value / 10:.12g}, high = {value * 10:.12g}'
    half = abs(value) / 2 or 1
    return f'prior = "uniform", low = {value - half:.12g}, high = {value + half:.12g}'


def _columns(path: Path) -> dict[str, Any]:
    """The first column of numbers is taken for the coordinates, and the next for the values."""
    table, numeric = read_table(path), {}
    for index, name in enumerate(table.names or [""] * table.width):
        try:
            numeric[name if name and table.names.count(name) == 1 else index] = table.column(index)
        except InputError:
            if index == table.width - 1 and not numeric:
                raise
    keys = list(numeric)
    along, value = keys[:2] if len(keys) > 1 and len(table.lines) > 1 else (None, keys[-1])
    return {"file": path, "along": along, "value": value, "all": keys, "numbers": numeric[value]}


def _measured(path: Path) -> dict[str, Any]:
    columns = _columns(path)
    numbers = columns["numbers"][~np.isnan(columns["numbers"])]
    spread = float(np.ptp(numbers) or np.abs(numbers).max() or 1) if len(numbers) else 1
    scale = 10.0 ** math.ceil(math.log10(spread))
    return columns | {"low": f"{scale / 1e4:g}", "high": f"{scale:g}"}


def _output(path: Path | None, measured: dict[str, Any] | None) -> dict[str, Any]:
    along = None if measured and measured["along"] is None else 0
    guess: dict[str, Any] = {"file": path or "output.txt", "along": along, "value": -1, "all": []}
    if path is None or not path.is_file():
        return guess
    try:
        return _columns(path) | {"file": _in_run(path)}
    except InputError:
        return guess
