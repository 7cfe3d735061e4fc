"""Load the modules that implement hooks: an installed package's entry points, and local files."""

import hashlib
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from calibrum import hookspecs
from calibrum.errors import InputError, suggest
from calibrum.hookspecs import API_VERSION, ROLES
from calibrum.loading.local_code import import_file

_HOOKS = [name for name in vars(hookspecs) if name.startswith("calibrum_")]
_TARGET = re.compile(r"[\w.]+:\w+")


@dataclass(frozen=True)
class Provider:
    """One module of hooks. Each has its own pluggy manager, so that its faults stay its own."""

    package: str
    version: str
    hooks: list[pluggy.HookCaller]
    """The hooks that it implements."""
    offers: list[tuple[str, str, type | str]]
    """The role, name and class of each of its plugins."""


@cache
def installed(search_path: tuple[str, ...]) -> tuple[list[Provider], dict[str, str]]:
    """The providers on a `sys.path`, and why each broken package was left out."""
    providers, broken = [], {}
    points = metadata.entry_points(group="calibrum")
    described = {point.dist: point.dist.metadata for point in points if point.dist}
    for dist, facts in described.items():
        package = facts["Name"]
        for point in {point.value: point for point in points if point.dist is dist}.values():
            try:
                providers.append(_provider(point.load(), package, facts["Version"]))
            except (Exception, SystemExit) as error:
                broken[package] = cause(error)
                warnings.warn(f"left out the plugins of {package}: {cause(error)}", stacklevel=1)
    return providers, broken


def local(file: Path) -> Provider:
    """The provider of a local file, whose version is a digest of it and of its neighbours."""
    try:
        module = import_file(file)
        digest = hashlib.sha256(b"".join(module.__source__)).hexdigest()[:12]
        return _provider(module, file.name, f"local-{digest}")
    except Exception as error:
        message = cause(error)
        raise InputError(message if str(file) in message else f"{file}: {message}") from error


def cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _provider(module: Any, package: str, version: str) -> Provider:
    if (written_for := getattr(module, "CALIBRUM_API", API_VERSION)) != API_VERSION:
        raise InputError(
            f"it was written for plugin API {written_for!r}, and this Calibrum has API "
            f"{API_VERSION}; upgrade whichever is older"
        )
    manager = pluggy.PluginManager("calibrum")
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    hooks = manager.get_hookcallers(module) or []
    marked = [hook.name for hook in hooks]
    if unmarked := [name for name in _HOOKS if hasattr(module, name) and name not in marked]:
        raise InputError(f"put @calibrum.hookimpl above `{unmarked[0]}`")
    if unknown := [name for name in marked if name not in _HOOKS]:
        raise InputError(f"there is no hook `{unknown[0]}`; {suggest(unknown[0], _HOOKS)}")
    if not marked:
        raise InputError("it has no function marked @calibrum.hookimpl, so it offers nothing")
    offers = [
        (role, name, target)
        for role, plural in ROLES.items()
        for returned in getattr(manager.hook, f"calibrum_{plural}")()
        for name, target in _checked(returned, f"calibrum_{plural}").items()
    ]
    return Provider(package, version, hooks, offers)


def _checked(returned: Any, hook: str) -> Mapping[str, type | str]:
    if not isinstance(returned, Mapping) or not all(
        isinstance(name, str) and (isinstance(target, type) or _TARGET.fullmatch(str(target)))
        for name, target in returned.items()
    ):
        raise InputError(
            f'`{hook}` must return {{name: class or "module:Class"}}, found {returned!r:.200}'
        )
    return returned
