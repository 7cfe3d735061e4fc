"""Find plugins by name. Built-ins, installed packages and local files all arrive here."""

import pkgutil
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pluggy

from calibrum.errors import InputError, suggest
from calibrum.hookspecs import ROLES
from calibrum.loading import providers
from calibrum.loading.providers import Provider, cause


@dataclass(frozen=True)
class Entry:
    """One registered plugin, and where it came from."""

    role: str
    name: str
    target: type | str
    package: str
    version: str

    def load(self) -> type[Any]:
        """Import the class, and check that it follows the contract of its kind."""
        label = f"the {self.role} '{self.name}' from {self.package}"
        try:
            found = self.target
            loaded: Any = pkgutil.resolve_name(found) if isinstance(found, str) else found
        except (Exception, SystemExit) as error:
            raise InputError(f"{label} cannot be loaded: {cause(error)}") from error
        if not isinstance(loaded, type) or getattr(loaded, "role", None) != self.role:
            raise InputError(f"{label} does not derive from Calibrum's {self.role} contract")
        if missing := getattr(loaded, "__abstractmethods__", ()):
            raise InputError(f"{label} lacks {', '.join(sorted(missing))}")
        return loaded

    def offers(self, cls: type) -> bool:
        """Tell, with no import, whether this entry stands for the class."""
        if not isinstance(self.target, str):
            # A local file that the user also imports is run twice, and so has two of each class.
            apart = self.target.__module__ != cls.__module__
            return _place_of(self.target) == _place_of(cls) if apart else self.target is cls
        module, _, name = self.target.partition(":")
        return getattr(sys.modules.get(module), "__dict__", {}).get(name) is cls


class Registry:
    """The plugins of every installed package, and of the given local files."""

    def __init__(self, files: Iterable[Path | str] = ()) -> None:
        installed, broken = providers.installed(tuple(sys.path))
        self.broken = dict(broken)
        """Why each package that could not be loaded was left out."""
        local = map(providers.local, dict.fromkeys(Path(file).resolve() for file in files))
        self._listeners: dict[str, list[tuple[str, pluggy.HookCaller]]] = {}
        self._entries: dict[str, dict[str, Entry]] = {role: {} for role in ROLES}
        for provider in [*installed, *local]:
            self._add(provider)

    def entries(self, role: str) -> dict[str, Entry]:
        """The plugins of one kind, by name."""
        if role not in ROLES:
            raise InputError(f"'{role}' is not a kind of plugin; {suggest(role, ROLES)}")
        return dict(sorted(self._entries[role].items()))

    def find(self, role: str, name: str) -> type[Any]:
        """The class registered under a name."""
        entries = self.entries(role)
        if name not in entries and name.lower() in entries:
            name = name.lower()
        if name not in entries:
            left_out = "".join(f" ({who} is broken: {why})" for who, why in self.broken.items())
            if not (hint := suggest(name, entries)).endswith("?") and not left_out:
                hint += ". Any other must be installed, or have its file listed in `plugins`"
            raise InputError(f"there is no {role} '{name}'; {hint}{left_out}")
        return entries[name].load()

    def classes(self, role: str) -> dict[str, type[Any]]:
        """Import every plugin of one kind. One that cannot be loaded is left out with a warning."""
        classes = {}
        for name, entry in self.entries(role).items():
            try:
                classes[name] = entry.load()
            except InputError as error:
                warnings.warn(str(error), stacklevel=1)
        return classes

    def entry_of(self, plugin: Any) -> Entry | None:
        """Where a plugin object's class is registered, if it is."""
        entries = self._entries[plugin.role].values()
        return next((entry for entry in entries if entry.offers(type(plugin))), None)

    def default(self, role: str, given: Any = None) -> Any:
        """The table that a package offers where a study names no plugin, if one does."""
        offers = [
            (package, table)
            for package, hook in self._listeners.get("calibrum_default", ())
            for table in hook(role=role, given=given)
        ]
        if len(offers) > 1:
            raise InputError(
                f"both {offers[0][0]} and {offers[1][0]} offer the default {role}; name one"
            )
        return offers[0][1] if offers else None

    def notify(self, event: str, **details: Any) -> None:
        """Call an event hook. A listener that fails stops neither the study nor the others."""
        for package, hook in self._listeners.get(f"calibrum_{event}", ()):
            try:
                hook(**details)
            except Exception as error:
                message = f"the {hook.name} hook of {package} failed: {cause(error)}"
                warnings.warn(message, stacklevel=1)

    def _add(self, provider: Provider) -> None:
        for hook in provider.hooks:
            self._listeners.setdefault(hook.name, []).append((provider.package, hook))
        for offer in provider.offers:
            entry = Entry(*offer, provider.package, provider.version)
            first = self._entries[entry.role].setdefault(entry.name, entry)
            if first is not entry:
                raise InputError(
                    f"both {first.package} and {entry.package} offer a {entry.role} named "
                    f"'{entry.name}'; rename or remove one"
                )


def _place_of(cls: type) -> tuple[Any, str]:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file else cls, cls.__qualname__
