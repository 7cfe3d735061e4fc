"""Find plugins by name. Built-ins, installed packages and local files all arrive here."""

import inspect
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from calibrum import hookspecs
from calibrum.errors import InputError, suggest
from calibrum.hookspecs import API_VERSION, ROLES
from calibrum.local_code import import_file

if TYPE_CHECKING:
    from calibrum.options import Plugin


@dataclass(frozen=True)
class Entry:
    """One registered plugin, and where it came from."""

    role: str
    name: str
    target: type | str
    package: str
    version: str

    def load(self) -> "type[Plugin]":
        """Import the class, and check that it follows the contract of its kind."""
        label = f"the {self.role} '{self.name}' from {self.package}"
        try:
            found = self.target
            loaded: Any = pkgutil.resolve_name(found) if isinstance(found, str) else found
        except Exception as error:
            raise InputError(f"{label} cannot be loaded: {_cause(error)}") from error
        if getattr(loaded, "role", None) != self.role:
            raise InputError(f"{label} does not derive from Calibrum's {self.role} contract")
        if inspect.isabstract(loaded):
            raise InputError(f"{label} lacks {', '.join(sorted(loaded.__abstractmethods__))}")
        return loaded

    def offers(self, cls: type) -> bool:
        """Tell, with no import, whether this entry stands for the class."""
        return self.target in (cls, f"{cls.__module__}:{cls.__qualname__}")


class Registry:
    """The plugins of every installed package, and of the given local files."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.broken: dict[str, str] = {}
        """Why each package that could not be loaded was left out."""
        self._manager = pluggy.PluginManager("calibrum")
        self._manager.add_hookspecs(hookspecs)
        self._entries: dict[str, dict[str, Entry]] = {role: {} for role in ROLES}
        for point, package, version in _installed(tuple(sys.path)):
            try:
                entries = self._register(point.load, package, version)
            except (Exception, SystemExit) as error:
                self.broken[package] = _cause(error)
                warnings.warn(f"left out the plugins of {package}: {_cause(error)}", stacklevel=1)
            else:
                self._add(entries)
        for file in files:
            try:
                entries = self._register(partial(import_file, file), file.name, "local")
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"{file}: {_cause(error)}") from error
            self._add(entries)

    def entries(self, role: str) -> dict[str, Entry]:
        """The plugins of one kind, by name."""
        if role not in ROLES:
            raise InputError(f"'{role}' is not a kind of plugin; {suggest(role, ROLES)}")
        return dict(sorted(self._entries[role].items()))

    def find(self, role: str, name: str) -> "type[Plugin]":
        """The class registered under a name."""
        entries = self.entries(role)
        name = name if name in entries or name.lower() not in entries else name.lower()
        if name not in entries:
            left_out = "".join(f" ({who} is broken: {why})" for who, why in self.broken.items())
            raise InputError(f"there is no {role} '{name}'; {suggest(name, entries)}{left_out}")
        return entries[name].load()

    def entry_of(self, plugin: "Plugin") -> Entry | None:
        """Where a plugin object's class is registered, if it is."""
        return next(
            (e for e in self._entries[plugin.role].values() if e.offers(type(plugin))), None
        )

    def notify(self, event: str, **details: Any) -> None:
        """Call an event hook. A listener that fails must not cost the user their study."""
        try:
            getattr(self._manager.hook, f"calibrum_{event}")(**details)
        except Exception as error:
            warnings.warn(f"a calibrum_{event} hook failed: {_cause(error)}", stacklevel=1)

    def _register(self, load: Callable[[], Any], package: str, version: str) -> list[Entry]:
        module = load()
        if self._manager.is_registered(module):
            return []
        written_for = getattr(module, "CALIBRUM_API", API_VERSION)
        if written_for != API_VERSION:
            raise InputError(
                f"{package} was written for plugin API {written_for}, and this Calibrum has "
                f"API {API_VERSION}; upgrade whichever is older"
            )
        try:
            self._manager.register(module)
            self._manager.check_pending()
            return [
                Entry(role, name, target, package, version)
                for role, plural in ROLES.items()
                for hook in getattr(self._manager.hook, f"calibrum_{plural}").get_hookimpls()
                if hook.plugin is module
                for name, target in (hook.function() or {}).items()
            ]
        except Exception:
            self._manager.unregister(module)
            raise

    def _add(self, entries: list[Entry]) -> None:
        for entry in entries:
            first = self._entries[entry.role].setdefault(entry.name, entry)
            if first is not entry:
                raise InputError(
                    f"both {first.package} and {entry.package} offer a {entry.role} named "
                    f"'{entry.name}'; rename or remove one"
                )


@cache
def _installed(search_path: tuple[str, ...]) -> list[tuple[metadata.EntryPoint, str, str]]:
    """Entry points with their package and version. The slow scan is done once per path."""
    points = metadata.entry_points(group="calibrum")
    described = {dist: dist.metadata for dist in {point.dist for point in points} if dist}
    return [(p, described[p.dist]["Name"], described[p.dist]["Version"]) for p in points if p.dist]


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
