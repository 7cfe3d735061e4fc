"""Find the program and the script that a command names."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from calibrum import InputError
from calibrum_adapters.inputs import Inputs

_SCRIPTS = {".py", ".sh", ".bash", ".pl", ".r", ".m", ".jl", ".js", ".awk", ".edp", ".jar"}
_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z|k)?sh|perl|Rscript|julia|octave|node")


def code_words(step: list[str]) -> list[int]:
    """The positions of the words that may name code: the program, and any script."""
    return [
        index
        for index, word in enumerate(step)
        if index == 0
        or os.path.splitext(word)[1].lower() in _SCRIPTS  # noqa: PTH122
        or (index == 1 and _interprets_script(step))
        or (word.startswith(("/", "./")) and os.access(word, os.X_OK) and Path(word).is_file())
    ]


def _interprets_script(step: list[str]) -> bool:
    """Whether the program is an interpreter, and its first argument is no option."""
    is_interpreter = _INTERPRETER.fullmatch(Path(step[0]).name) is not None
    return is_interpreter and len(step) > 1 and not step[1].startswith("-")


def locate(step: list[str], inputs: Inputs, study_folder: Path) -> list[str]:
    """The command, with code that lies beside the study, and is not copied, given in full."""
    located = list(step)
    for index in code_words(step):
        word = step[index]
        bare_program = index == 0 and "/" not in word
        if "{{" in word or (bare_program and shutil.which(word)):
            continue
        if inputs.provides(word):
            located[index] = f"./{word}" if bare_program else word
        elif os.path.isfile(found := study_folder / Path(word).expanduser()):  # noqa: PTH113
            located[index] = str(found)
    return located


def program_file(program: str, inputs: Inputs, env: Mapping[str, object]) -> Path | None:
    """The file that a located command starts, if `env` is added to the environment."""
    if "/" not in program:
        found = shutil.which(program, path=str(env["PATH"]) if "PATH" in env else None)
        return Path(found).absolute() if found else None
    file = Path(program) if program.startswith("/") else _source_of(Path(program), inputs)
    return file if file and file.exists() else None


def _source_of(path: Path, inputs: Inputs) -> Path | None:
    """Where a path in the run's folder comes from, if a copy or link puts it there."""
    for name, source in inputs.sources.items():
        if path.is_relative_to(name):
            return source / path.relative_to(name)
    return None


def require_script(step: list[str], inputs: Inputs) -> None:
    """Raise `InputError` if a located command gives its interpreter a script that is nowhere."""
    if not _interprets_script(step) or "{{" in step[1]:
        return
    script = Path(step[1])
    if not (script.exists() if script.is_absolute() else inputs.provides(step[1])):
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
