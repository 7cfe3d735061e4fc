"""What a run's folder holds when the solver starts."""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from calibrum import InputError, Values
from calibrum_adapters.templates import Template


@dataclass(frozen=True)
class Inputs:
    """Each key is a path relative to the run's folder."""

    copies: Mapping[str, Path]
    links: Mapping[str, Path]
    templates: Mapping[str, Template]
    folders: Sequence[str] = ()
    """Empty folders that the solver expects."""

    @property
    def sources(self) -> dict[str, Path]:
        """The source of each copy and link."""
        return {**self.copies, **self.links}

    def provides(self, path: str) -> bool:
        """Whether a path is a copy, link or template, or lies inside one."""
        return any(map(PurePath(path).is_relative_to, [*self.sources, *self.templates]))

    def check(self, written: Sequence[str]) -> None:
        """Refuse whatever would have runs share a file. The solver writes the `written` ones."""
        for name in [*self.templates, *self.copies, *written]:
            if is_outside(name):
                raise InputError(f"'{name}' is outside the run's folder, so runs would share it")
            for link in self.links:
                if PurePath(name).is_relative_to(link):
                    raise InputError(
                        f"'{name}' would be written through the link '{link}', which all runs "
                        f"share; list '{link}' under `files`"
                    )

    def write(self, values: Values, folder: Path) -> None:
        for name in self.folders:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, source in self.copies.items():
            _copy(source, _target(folder, name))
        for name, source in self.links.items():
            _target(folder, name).symlink_to(source)
        for name, template in self.templates.items():
            text = template.render(values)
            (target := _target(folder, name)).write_bytes(text.encode(errors="surrogateescape"))
            if text.startswith("#!"):
                target.chmod(0o755)


def is_outside(path: str) -> bool:
    """Whether a path leads out of the folder that it starts from."""
    return path.startswith("/") or ".." in PurePath(path).parts


def _target(folder: Path, name: str) -> Path:
    target = folder / name
    if "/" in name:
        target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _copy(source: Path, target: Path) -> None:
    """Follow links, and leave each copy writable: the run may change it, and will delete it."""
    mode = source.stat().st_mode
    if stat.S_ISDIR(mode):
        if target.is_relative_to(source):
            raise InputError(
                f"{source} is copied for each run, so it cannot hold the output folder"
            )
        target.mkdir(exist_ok=True)
        for entry in source.iterdir():
            if entry.name != "__pycache__" and entry.exists():
                _copy(entry, target / entry.name)
    else:
        shutil.copyfile(source, target)
        if mode & stat.S_IXUSR:
            os.chmod(target, stat.S_IMODE(mode) | stat.S_IWUSR)  # noqa: PTH101
