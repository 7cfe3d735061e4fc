"""A solver that is a program: write its input, start it, read its output."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from calibrum import (
    LOG,
    InputError,
    OutputError,
    Outputs,
    Reader,
    RunContext,
    RunFailed,
    StudyPath,
    Values,
    resolve_path,
    suggest,
)
from calibrum_adapters import programs
from calibrum_adapters.cases import ModelWithCases
from calibrum_adapters.inputs import Inputs
from calibrum_adapters.templates import HELPERS, Template, fill, from_file, from_word

_LOG_BLOCK, _LOG_OVERLAP = 4_000_000, 100_000
"""Characters. A match of several lines is found if it is no longer than the overlap."""


@dataclass(frozen=True)
class Plan:
    """What a worker works out once, for all its runs."""

    inputs: Inputs
    steps: list[list[str]]


class Command(ModelWithCases):
    """Runs a program in a fresh folder, on input files made from templates."""

    # An adapter for one code overrides the methods from `inputs` to `needed_files`.
    external: ClassVar[bool] = True
    incidental: ClassVar[frozenset[str]] = ModelWithCases.incidental | {"parallel_steps"}
    readers: ClassVar[tuple[str, ...]] = ("outputs", "success", "failure", "expect")
    """The options that only judge or read a finished run."""

    command: list[Any] = Field(default_factory=list)
    """The program and its arguments, or a list of such lists to run in turn. No shell sees them.
    An argument may hold template fields."""
    files: list[StudyPath] = Field(default_factory=list)
    """Files and folders that are copied into each run's folder, under their last name."""
    contents: StudyPath | None = None
    """A folder whose contents are copied into each run's folder."""
    links: list[StudyPath] = Field(default_factory=list)
    """Large inputs that the solver only reads. Each run's folder gets a link to them."""
    templates: dict[str, StudyPath] = Field(default_factory=dict)
    """For each input file to write, its Jinja template. `{{ K }}` keeps every digit."""
    env: dict[str, str | int | float] = Field(default_factory=dict)
    """Environment variables to add. A value may hold template fields."""
    parallel_steps: list[int] = Field(default_factory=lambda: [-1])
    """Which of several commands, counted from 0, the launcher starts. By default the last."""
    outputs: dict[str, Reader] = Field(default_factory=dict)
    """How to read each output."""
    success: re.Pattern[str] | None = None
    """A regular expression that the log of a good run contains."""
    failure: re.Pattern[str] | None = None
    """A regular expression that marks a run as failed if the log contains it."""
    expect: list[str] = Field(default_factory=list)
    """Files, or globs, that a good run leaves beside its outputs."""

    _study_folder: Path | None = PrivateAttr(None)

    @field_validator("command", mode="before")
    @classmethod
    def _argument_lists(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise InputError(f"expected a list of arguments, such as {shlex.split(given)}")
        if not isinstance(given, list | tuple) or not given:
            return given
        nested = [isinstance(part, list | tuple) for part in given]
        steps = given if all(nested) else [given]
        if (any(nested) and not all(nested)) or not all(steps):
            raise InputError("expected a list of arguments, or a list of such lists")
        steps = [[str(word) for word in step] for step in steps]
        return steps if all(nested) else steps[0]

    @model_validator(mode="after")
    def _check_sources(self, info: ValidationInfo) -> "Command":
        self._study_folder = self._study_folder or resolve_path("", info)
        names = [source.resolve().name for source in [*self.files, *self.links]]
        for source in filter(None, [self.contents, *self.files, *self.links]):
            if self._study_folder.resolve().is_relative_to(source.resolve()):
                raise InputError(
                    f"{source} holds the study itself, so every edit or result there would count "
                    "as a new solver. List the solver's own files, or move them to a sub-folder"
                )
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two entries of `files` and `links` are named '{twice[0]}'")
        return self

    def inputs(self) -> Inputs:
        """What goes into each run's folder. It is all part of the solver's identity."""
        inside = sorted(self.contents.iterdir()) if self.contents else []
        links = {source.name: source for source in self.links}
        copies = {s.name: s for s in [*inside, *self.files] if s.name not in links}
        return Inputs(copies, links, self._load_templates())

    def steps(self) -> list[list[str]]:
        """The commands, with their template fields not yet filled in."""
        if not self.command:
            raise InputError("model: the key 'command' is missing")
        return self.command if isinstance(self.command[0], list) else [self.command]

    def used_templates(self) -> list[Template]:
        """Every template through which a value can reach the solver."""
        words = [word for step in self.steps() for word in step] + list(map(str, self.env.values()))
        return [*(from_word(w) for w in words if "{{" in w), *self.inputs().templates.values()]

    def check_names(self, names: list[str]) -> None:
        """Raise `InputError` unless the solver takes just these parameters and case values."""
        used = self.used_templates()
        for template in used:
            if unknown := template.names - {*names, *HELPERS}:
                name = min(unknown)
                hint = suggest(name, names)
                raise InputError(f"{template.label}: '{name}' is not a parameter; {hint}")
        for name in names:
            if not any(name in template.names for template in used):
                self.unused(name)

    def unused(self, name: str) -> None:
        """Deal with a parameter that no template uses."""
        raise InputError(
            f"the solver never receives '{name}': no template, argument or env value holds "
            f"{{{{ {name} }}}}, and no noise table names it"
        )

    def prepare(self, values: Values, folder: Path) -> None:
        """Write any further input, once `inputs` are in the folder."""

    def diagnose(self, folder: Path) -> None:
        """Raise `RunFailed` if the log shows a failure. It is called after each command, whatever
        its exit status, and again before the outputs are read."""

    def collect(self, values: Values, folder: Path) -> Outputs:
        """Read the outputs of a run that passed its checks."""
        return {name: reader.read(folder) for name, reader in self.outputs.items()}

    def needed_files(self) -> list[str]:
        """Globs for the files that `diagnose` and `collect` read."""
        return [LOG, *self.expect, *(reader.file for reader in self.outputs.values())]

    def setup(self) -> Plan:
        inputs = self.inputs()
        folder = self._study_folder or Path.cwd()
        return Plan(inputs, [programs.locate(step, inputs, folder) for step in self.steps()])

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        plan = self.setup()
        plan.inputs.check(self.needed_files())
        self.check_names([*parameters, *self.case_names(parameters)])
        if self.output_names() == []:
            raise InputError("model.outputs is empty; add a table such as [model.outputs.head]")
        if not all(-len(plan.steps) <= index < len(plan.steps) for index in self.parallel_steps):
            raise InputError(f"model.parallel_steps: there are only {len(plan.steps)} commands")
        programs.require_script(plan.steps[0], plan.inputs)
        for index, (program, *_) in enumerate(plan.steps):
            file = programs.program_file(program, plan.inputs, self.env)
            # A template, or an earlier command, may be what makes the program.
            made = "{{" in program or program.removeprefix("./") in plan.inputs.templates
            if not made and (file or index == 0 or not program.startswith("./")):
                programs.require_startable(program, file)

    def output_names(self) -> list[str] | None:
        return self.per_case(list(self.outputs), ".")

    def identity(self) -> dict[str, Any]:
        plan = self.setup()
        apart = {*self.incidental, *self.readers, "files", "contents", "links", "templates"}
        parts = {name: value for name, value in self if name not in apart and value}
        parts["command"] = self.steps()
        files = plan.inputs.sources
        for step in plan.steps:
            scripts = [Path(step[index]) for index in programs.code_words(step)[1:]]
            files |= {s.name: s for s in scripts if s.is_absolute() and s.is_file()}
            program = programs.program_file(step[0], plan.inputs, self.env)
            if program and self.version:
                files = {name: file for name, file in files.items() if file != program}
            elif program and os.access(program, os.R_OK):
                files[program.name] = program
        parts |= {f"file {name}": source for name, source in files.items()}
        # A file, unlike its text, is watched for edits during the campaign.
        texts = {name: made.text for name, made in plan.inputs.templates.items()}
        return parts | {f"template {n}": given for n, given in (texts | self.templates).items()}

    def reads_at_start(self, file: Path) -> bool:
        if file in self.templates.values():
            return True
        if self.cases or any(map(file.is_relative_to, self.links)):
            return False
        return any(map(file.is_relative_to, filter(None, [self.contents, *self.files])))

    def reading(self) -> Any:
        return {name: getattr(self, name) for name in self.readers}

    def read_patterns(self) -> list[str]:
        return self.per_case(self.needed_files(), "/")

    def run(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        self.each_case(self._run_case, values, context)
        return self.read(values, context)

    def read(self, values: Values, context: RunContext) -> Mapping[str, Any]:
        return self.each_case(self._read_case, values, context)

    def _load_templates(self) -> Mapping[str, Template]:
        return {name: from_file(source) for name, source in self.templates.items()}

    def _run_env(self) -> Mapping[str, object]:
        """The variables that a run adds to its environment. Only `env` is part of the identity."""
        return self.env

    def _run_case(self, values: Values, context: RunContext) -> None:
        folder, plan = context.folder, context.state
        plan.inputs.write(values, folder)
        self.prepare(values, folder)
        # An output that came with the input files would hide a solver that wrote nothing.
        stale = [path for reader in self.outputs.values() for path in _existing(reader, folder)]
        for path in stale:
            os.utime(path, ns=(0, 0))
        env = {name: fill(str(text), values) for name, text in self._run_env().items()}
        parallel = {index % len(plan.steps) for index in self.parallel_steps}
        for index, step in enumerate(plan.steps):
            words = [fill(word, values) for word in step]
            try:
                context.execute(words, env=env, parallel=index in parallel)
            except RunFailed as error:
                if getattr(error, "status", "failed") == "failed":
                    self.diagnose(folder)
                raise
            self.diagnose(folder)
        for path in stale:
            if path.exists() and not path.stat().st_mtime_ns:
                raise RunFailed(
                    f"{path.name} is stale: it came with the input, and was not written"
                )

    def _read_case(self, values: Values, context: RunContext) -> Outputs:
        folder = Path(context.location)
        try:
            self._check_finished(folder)
            return self.collect(values, folder)
        except InputError:
            raise
        except RunFailed as error:
            raise OutputError(str(error)) from error
        except Exception as error:
            raise OutputError(f"{type(error).__name__}: {error}") from error

    def _check_finished(self, folder: Path) -> None:
        for pattern in self.expect:
            if not any(folder.glob(pattern)):
                raise RunFailed(f"the solver left no {pattern}")
        # A run that was made by hand has no log.
        if not (folder / LOG).exists():
            return
        self.diagnose(folder)
        if self.failure and (line := _find_line(folder / LOG, self.failure)) is not None:
            raise RunFailed(f"the log says: {line.strip():.300}")
        if self.success and _find_line(folder / LOG, self.success) is None:
            raise RunFailed(f"the log lacks '{self.success.pattern}'")


def _find_line(log: Path, pattern: re.Pattern[str]) -> str | None:
    """The line on which the first match starts. A log may be larger than memory."""
    search, before = re.compile(pattern.pattern, pattern.flags | re.MULTILINE).search, ""
    with log.open(errors="replace") as file:
        while True:
            text = before + (block := file.read(_LOG_BLOCK) + file.readline(_LOG_BLOCK))
            # Between blocks, the end of the text is no empty line.
            if (found := search(text)) and (found.start() < len(text) or not block):
                return text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
            if not block:
                return None
            before = block[block.rfind("\n", 0, -_LOG_OVERLAP) + 1 :]


def _existing(reader: Reader, folder: Path) -> list[Path]:
    """The reader's files that exist. A plain name that is absent needs no search."""
    is_glob = any(sign in reader.file for sign in "*?[")
    return reader.files(folder) if is_glob or os.access(f"{folder}/{reader.file}", os.F_OK) else []
