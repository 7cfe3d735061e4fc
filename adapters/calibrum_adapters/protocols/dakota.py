"""An analysis driver that was written for Dakota's fork or system interface."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import InputError, Outputs, RunFailed, Series, Values, read_text
from calibrum_adapters.command import Command
from calibrum_adapters.scalars import labels, number_in, scalars

_APREPRO_TAGS = {
    "variables": "DAKOTA_VARS",
    "functions": "DAKOTA_FNS",
    "derivative_variables": "DAKOTA_DER_VARS",
    "analysis_components": "DAKOTA_AN_COMPS",
    "eval_id": "DAKOTA_EVAL_ID",
    "metadata": "DAKOTA_METADATA",
}


class Dakota(Command):
    """Runs a Dakota analysis driver as `driver parameters_file results_file`."""

    ordered: ClassVar[bool] = True

    responses: list[str] | dict[str, PositiveInt] = Field(min_length=1)
    """The response descriptors, in Dakota's order. A table gives the length of each field."""
    format: Literal["standard", "aprepro", "json"] = "standard"
    """The format of the parameters file. That of the results file is found from the file."""
    parameters_file: str = Field(default="params.in", pattern=r"^\w[^/]*$")
    """The name under which the driver gets the parameters."""
    results_file: str = Field(default="results.out", pattern=r"^\w[^/]*$")
    """The name under which it writes the responses."""
    state: dict[str, int | float | str] = Field(default_factory=dict)
    """Fixed variables, written after the parameters."""
    components: list[str] = Field(default_factory=list)
    """Dakota's `analysis_components`."""
    verbatim: bool = False
    """Do not add the two file names to the command."""

    def steps(self) -> list[list[str]]:
        files = [] if self.verbatim else [self.parameters_file, self.results_file]
        return [[*step, *files] for step in super().steps()]

    def check_names(self, names: list[str]) -> None:
        if shared := self.state.keys() & names:
            raise InputError(f"model.state: '{min(shared)}' is also a parameter")

    def output_names(self) -> list[str]:
        return self.per_case([*self.responses, *self.outputs], ".")

    def identity(self) -> dict[str, Any]:
        """The study's folder is on the driver's PATH, so the programs that it names there count."""
        parts = super().identity()
        beside = [] if self.version or not self._study_folder else self._study_folder.iterdir()
        programs = {f.name: f for f in beside if f.is_file() and os.access(f, os.X_OK)}
        scripts = [part for part in parts.values() if isinstance(part, Path)]
        for script in scripts:
            for name in sorted(_words_of_script(script) & programs.keys()):
                scripts.append(parts.setdefault(f"file {name}", programs.pop(name)))
        return parts

    def _run_env(self) -> dict[str, object]:
        return {
            "DAKOTA_PARAMETERS_FILE": self.parameters_file,
            "DAKOTA_RESULTS_FILE": self.results_file,
            "PATH": os.pathsep.join([".", str(self._study_folder), *os.get_exec_path()]),
            **self.env,
        }

    def prepare(self, values: Values, folder: Path) -> None:
        (folder / self.results_file).unlink(missing_ok=True)
        # Drivers name scratch files after the number, so runs that overlap must not share one.
        number = zlib.crc32(bytes(folder)) % 2**31
        (folder / self.parameters_file).write_text(self.parameters_text(values, number), "utf-8")

    def parameters_text(self, values: Values, eval_id: int) -> str:
        """A parameters file that asks for every response's value, and for no derivatives."""
        variables, driver = scalars({**values, **self.state}), " ".join(super().steps()[0])
        continuous = {n: name for n, (name, x) in enumerate(variables, 1) if isinstance(x, float)}
        functions = self._labels()
        if self.format == "json":
            document = {
                "variables": [{"label": name, "value": value} for name, value in variables],
                "responses": [{"label": name, "active_set": 1} for name in functions],
                "derivative_variables": list(continuous),
                "analysis_components": [
                    {"driver": driver, "component": c} for c in self.components
                ],
                "eval_id": str(eval_id),
                "metadata": [],
            }
            return json.dumps(document, indent=2)
        derivatives = enumerate(continuous.items(), 1)
        blocks: dict[str, list[tuple[str, Any]]] = {
            "variables": variables,
            "functions": [(f"ASV_{n}:{name}", 1) for n, name in enumerate(functions, 1)],
            "derivative_variables": [
                (f"DVV_{n}:{name}", index) for n, (index, name) in derivatives
            ],
            "analysis_components": [
                (f"AC_{n}:{driver}", component) for n, component in enumerate(self.components, 1)
            ],
            "eval_id": [],
            "metadata": [],
        }
        lines = []
        for tag, entries in blocks.items():
            title = _APREPRO_TAGS[tag] if self.format == "aprepro" else tag
            lines.append(self._line(title, eval_id if tag == "eval_id" else len(entries)))
            lines += [self._line(*entry) for entry in entries]
        return "".join(lines)

    def collect(self, values: Values, folder: Path) -> Outputs:
        path = folder / self.results_file
        if not path.is_file():
            raise RunFailed(f"the driver wrote no {path.name}")
        numbers = iter(read_results(path, self._labels()))
        responses = {
            name: Series(np.reshape([next(numbers) for _ in labels(name, shape)], shape))
            for name, shape in self._shapes().items()
        }
        return responses | super().collect(values, folder)

    def needed_files(self) -> list[str]:
        return [*super().needed_files(), self.results_file]

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        if isinstance(self.responses, list):
            return dict.fromkeys(self.responses, ())
        return {name: (length,) if length > 1 else () for name, length in self.responses.items()}

    def _labels(self) -> list[str]:
        return [label for name, shape in self._shapes().items() for label in labels(name, shape)]

    def _line(self, tag: str, value: float | str) -> str:
        text = str(value)
        if isinstance(value, float):
            # Dakota writes 16 digits. A 17th is added where it is needed to keep the value.
            text = f"{value:.15e}" if float(f"{value:.15e}") == value else f"{value:.16e}"
        if self.format == "standard":
            return f"{text:>43} {tag}\n"
        text = f'{" " * 21}"{text}"' if isinstance(value, str) else f"{text:>22}"
        return f"{' ' * 20}{{ {tag:15} = {text} }}\n"


def _words_of_script(path: Path) -> set[str]:
    if not path.is_file():
        return set()
    with path.open(errors="replace") as file:
        is_script = file.read(2) == "#!" or path.suffix in (".sh", ".py")
        file.seek(0)
        return set(re.findall(r"[\w.+-]+", file.read())) if is_script else set()


def read_results(path: Path, names: list[str]) -> list[float]:
    """The value of each response: by label if the file has just these labels, else in order."""
    try:
        text = read_text(path).rstrip()
    except InputError as error:
        raise RunFailed(str(error)) from None
    if text.lstrip()[:4].lower() == "fail":
        raise RunFailed(f"the driver reported a failure: {text.strip():.200}")
    if text.lstrip().startswith("{"):
        return _json_results(text, names, path)
    numbers: list[float] = []
    tags: list[str | None] = []
    # Gradients follow in square brackets. A driver may write them although none was asked for.
    for word in re.finditer(r"\S+", re.split(r"(?<!\S)\[", text)[0]):
        number = number_in(word[0])
        is_label = tags and tags[-1] is None and not re.fullmatch(r"(?i)[-+]?(nan|inf)", word[0])
        if number is not None:
            numbers.append(number)
            tags.append(None)
        elif is_label and (word[0][0] not in "*0123456789" or word[0] in names):
            tags[-1] = word[0]
        else:
            line = text.count("\n", 0, word.start()) + 1
            raise RunFailed(f"{path.name}, line {line}: '{word[0]:.60}' is not a number")
    if len(numbers) != len(names):
        raise RunFailed(f"{path.name} has {len(numbers)} values for {len(names)} responses")
    by_label = dict(zip(tags, numbers, strict=True))
    return [by_label[name] for name in names] if by_label.keys() == set(names) else numbers


def _json_results(text: str, names: list[str], path: Path) -> list[float]:
    try:
        results = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise RunFailed(f"{path.name} is not valid JSON: {error}") from None
    if str(results.get("fail")).lower() in ("true", "1"):
        raise RunFailed("the driver reported a failure")
    functions, numbers = results.get("functions"), []
    for name in names:
        if not isinstance(functions, dict) or name not in functions:
            raise RunFailed(f"{path.name} lacks '{name}' under 'functions'")
        found = str(functions[name])
        if (number := number_in(found)) is None:
            raise RunFailed(f"{path.name}: '{name}' is {found:.60}, which is not a number")
        numbers.append(number)
    return numbers
