"""Find the program and the script that a command names."""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path, PurePath

from calibrum import InputError

_SCRIPTS = {".py", ".sh", ".bash", ".pl", ".r", ".m", ".jl", ".js", ".awk", ".edp", ".jar"}
_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z|k)?sh|perl|Rscript|julia|octave|node")


def code_words(step: list[str]) -> list[int]:
    """The positions of the words that may name code: the program, and any script."""
    interpreted = _INTERPRETER.fullmatch(os.path.basename(step[0]))  # noqa: PTH119
    return [
        index
        for index, word in enumerate(step)
        if index == 0
        or os.path.splitext(word)[1].lower() in _SCRIPTS  # noqa: PTH122
        or (index == 1 and interpreted and not word.startswith("-"))
        or (word.startswith(("/", "./")) and os.access(word, os.X_OK) and Path(word).is_file())
    ]


def source_of(word: str, provided: Mapping[str, Path]) -> Path | None:
    """Where a path in the run's folder comes from, if a copy, link or template puts it there."""
    for name, source in provided.items():
        if PurePath(word).is_relative_to(name):
            return source / PurePath(word).relative_to(name)
    return None


def locate(step: list[str], provided: Mapping[str, Path], home: Path) -> list[str]:
    """The command, with code that lies beside the study, and is not copied, given in full."""
    located = list(step)
    for index in code_words(step):
        word = step[index]
        on_path = index == 0 and "/" not in word and shutil.which(word)
        if on_path or "{{" in word:
            continue
        if source_of(word, provided):
            located[index] = word if index or "/" in word else f"./{word}"
        elif os.path.isfile(found := home / Path(word).expanduser()):  # noqa: PTH113
            located[index] = str(found)
    return located


def program_file(program: str, provided: Mapping[str, Path], search: str | None) -> Path | None:
    """The file that a located command starts."""
    if "/" not in program:
        found = shutil.which(program, path=search)
        return Path(found).absolute() if found else None
    file = Path(program) if program.startswith("/") else source_of(program, provided)
    return file if file and file.exists() else None


def require_script(step: list[str], provided: Collection[str]) -> None:
    """Raise `InputError` if a located command gives its interpreter a script that is nowhere."""
    interpreted = len(step) > 1 and _INTERPRETER.fullmatch(Path(step[0]).name)
    if not interpreted or step[1].startswith("-") or "{{" in step[1]:
        return
    script = Path(step[1])
    if not (script.exists() if script.is_absolute() else any(map(script.is_relative_to, provided))):
        raise InputError(f"cannot start '{script}': there is no such script beside the study")


def require_startable(program: str, file: Path | None) -> None:
    """Raise `InputError` if the system would refuse to start this file."""
    if not file:
        place = "beside the study" if "/" in program else "on the PATH, or beside the study"
        hint = "; give each argument as an item of its own" if " " in program else ""
        raise InputError(f"cannot start '{program}': there is no such program {place}{hint}")
    if not (file.is_file() and os.access(file, os.X_OK)):
        raise InputError(f"cannot start '{program}': {file} is not executable; try chmod +x")
    if not os.access(file, os.R_OK):
        return
    with file.open("rb") as opened:
        line = opened.readline(256)
    if line.startswith(b"#!") and (words := os.fsdecode(line[2:]).split()):
        if line.endswith(b"\r\n"):
            raise InputError(f"cannot start '{program}': {file} has Windows line endings")
        if not shutil.which(words[0]):
            raise InputError(f"cannot start '{program}': its interpreter, {words[0]}, is missing")
