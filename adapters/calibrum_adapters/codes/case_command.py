"""What the adapters of particular codes share: a case folder, and parameters set by name."""

import shutil
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr, field_validator

from calibrum import LOG, InputError, RunFailed, StudyPath, Values
from calibrum_adapters.codes.case_folder import CaseFolder, Slot
from calibrum_adapters.command import Command
from calibrum_adapters.inputs import Inputs
from calibrum_adapters.scalars import labels, scalars
from calibrum_adapters.templates import Template, from_word


class CaseCommand(Command):
    """Runs one code on a copy of a case, in which each parameter replaces the number of its name.

    An adapter writes `scan` and `fault`.
    """

    title: ClassVar[str]
    programs: ClassVar[list[list[str]]]
    """The commands to run unless `command` is given."""
    reader_kinds: ClassVar[dict[str, str]] = {}
    """The default kind of reader for the files that match each glob."""
    links_inputs: ClassVar[bool] = True
    """False if the code may write to a file that it reads, so that runs need copies."""
    incidental: ClassVar[frozenset[str]] = Command.incidental | {"case"}
    """The case's files count, and its path does not."""

    case: StudyPath
    """The folder in which you run the solver by hand. Nothing in it is changed."""
    settings: dict[str, str | int | float] = Field(default_factory=dict, alias="set")
    """Further numbers to change, by name or as "file:name". Each gets a constant, or an expression
    in the parameters such as "2 * vs"."""

    _case: CaseFolder = PrivateAttr()

    @abstractmethod
    def scan(self, case: CaseFolder) -> None:
        """Record the case's input files and their slots."""

    @abstractmethod
    def fault(self, log: str) -> str | None:
        """What went wrong, if the log so far shows that something did."""

    @field_validator("outputs", mode="before")
    @classmethod
    def _native_readers(cls, given: Any) -> Any:
        def with_kind(reader: Any) -> Any:
            table = {"file": reader} if isinstance(reader, str) else reader
            if isinstance(table, Mapping) and not table.keys() & {"pattern", "dtype"}:
                for glob, kind in cls.reader_kinds.items():
                    if PurePath(str(table.get("file")).lower()).match(glob):
                        return {"kind": kind, **table}
            return reader

        return {n: with_kind(r) for n, r in given.items()} if isinstance(given, Mapping) else given

    def inputs(self) -> Inputs:
        own, case = super().inputs(), CaseFolder(self.case)
        if not self.case.is_dir():
            raise InputError(f"model.case: {self.case} is not a folder")
        self.scan(case)
        for name, file in case.missing.items():
            if not own.provides(name):
                raise InputError(f"{self.case / file} names {name}, which does not exist")
        for file in filter(own.provides, case.texts):
            case.leave_unedited(file)
        self._case = case
        files = {name: source for name, source in case.files.items() if not own.provides(name)}
        own = replace(own, folders=case.output_folders)
        if self.links_inputs:
            return replace(own, links={**own.links, **files})
        return replace(own, copies={**own.copies, **files})

    def steps(self) -> list[list[str]]:
        if self.command:
            return super().steps()
        built_in_case = f"{self.case}:{self.case / 'bin'}"
        return [
            [shutil.which(program, path=built_in_case) or program, *arguments]
            for program, *arguments in self.programs
        ]

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        super().check(parameters)
        fixed = next(iter(self.cases.values()), {})
        values = {name: np.zeros(shape) for name, shape in parameters.items()} | fixed
        chosen = self._expressions()
        used = {name for template in self.used_templates() for name in template.names}
        for name in [name for name in values if name not in used]:
            for key in labels(name, np.shape(values[name])):
                if (slot := self._case.slot(key)) in chosen:
                    raise InputError(f"model.set overrides the parameter '{name}' in {slot}")
        self._by_name(values, chosen)  # This refuses a name that is in several files.

    def used_templates(self) -> list[Template]:
        return [*super().used_templates(), *self._expressions().values()]

    def reads_at_start(self, file: Path) -> bool:
        copied = not (self.links_inputs or self.cases) and file in self._case.files.values()
        return copied or super().reads_at_start(file)

    def unused(self, name: str) -> None:
        """Such a parameter must name a slot, which `check` sees to, since it knows the shapes."""

    def prepare(self, values: Values, folder: Path) -> None:
        chosen = self._expressions()
        numbers = self._by_name(values, chosen) | {s: t.render(values) for s, t in chosen.items()}
        for file, text in self._case.edited(numbers).items():
            (folder / file).unlink()  # It may be a link to the user's own file.
            (folder / file).write_text(text, "utf-8", "surrogateescape")

    def diagnose(self, folder: Path) -> None:
        if reason := self.fault((folder / LOG).read_text(errors="replace")):
            raise RunFailed(f"{self.title}: {' '.join(reason.split()):.300}")

    def _expressions(self) -> dict[Slot, Template]:
        return {
            self._case.slot(key): from_word(
                given if isinstance(given, str) and "{{" in given else f"{{{{ {given} }}}}"
            )
            for key, given in self.settings.items()
        }

    def _by_name(self, values: Values, chosen: Mapping[Slot, object]) -> dict[Slot, str]:
        """The values that bear the name of a slot, unless `set` says where that name goes."""
        excluded = {*chosen, *self._case.ignored}
        return {
            self._case.slot(key): str(number)
            for key, number in scalars(values)
            if key in self._case.slots and excluded.isdisjoint(self._case.slots[key])
        }


def early_stop_reason(log: str) -> str:
    """The reason to give when a code stopped early for no cause that its adapter knows."""
    lines = [line for line in log.splitlines() if line.strip() and not line.startswith("Note:")]
    return f"it stopped early, after: {lines[-1]}" if lines else "it stopped and printed nothing"
