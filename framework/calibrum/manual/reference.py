"""The reference page: every key of a study file, from the declarations that validate it."""

import inspect
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from calibrum.hookspecs import ROLES
from calibrum.loading.options import Options, Plugin
from calibrum.loading.registry import Registry
from calibrum.manual.catalogue import contract_of, default_of, options_of
from calibrum.study.tables import StudyTables

_INTRODUCTION = """\
# Reference

Every key of a study file, and every plugin's options. `calibrum plugins --markdown` writes this
page from the installed plugins, and `calibrum plugins NAME` shows one of them.

A table picks a plugin with `kind` (a parameter, with `prior`), and its other keys are that plugin's
options. Where a key's type is a kind of plugin, such as sampler, it takes such a table, or just the
plugin's name. Paths are relative to the study file."""


def reference(registry: Registry) -> str:
    """The page, in Markdown."""
    contents = ", ".join(f"[{plural}](#{plural})" for plural in ROLES.values())
    parts = [_INTRODUCTION, f"Contents: [the study file](#the-study-file), {contents}."]
    parts += ["## The study file", _keys(StudyTables, registry, {})]
    for key, field in StudyTables.model_fields.items():
        name = f"{key}.<name>" if typing.get_origin(field.annotation) is dict else key
        for table in _tables_in(field.annotation):
            parts += [f"### `[{name}]`", _keys(table, registry, {})]
    for role, plural in ROLES.items():
        contract, classes = contract_of(role), registry.classes(role)
        parts.append(f"## {plural.capitalize()}")
        if common := options_of(contract, registry):
            parts += [f"Every {role} takes these keys.", _keys(contract, registry, {})]
        for name, cls in classes.items():
            parts += [f'### `{contract.selector} = "{name}"`', inspect.cleandoc(cls.__doc__ or "")]
            parent = _parent(cls, classes)
            inherited = options_of(classes[parent], registry) if parent else common
            if parent:
                parts.append(f"It also takes the keys of `{parent}`.")
            parts.append(_keys(cls, registry, inherited))
    return "\n\n".join(filter(None, parts))


def _parent(cls: type[Plugin], classes: Mapping[str, type[Plugin]]) -> str | None:
    """The name of the nearest plugin that a class extends."""
    names = {other: name for name, other in classes.items()}
    return next((names[base] for base in cls.__mro__[1:] if base in names), None)


def _keys(cls: type[Options], registry: Registry, listed: Mapping[str, Any]) -> str:
    """A table of the options that are not yet listed, if there are any."""
    rows = []
    for key, option in options_of(cls, registry).items():
        if option != listed.get(key):
            default = f"`{default}`" if (default := default_of(option)) else ""
            default = "required" if option["required"] else default
            cells = [f"`{key}`", option["type"], default, " ".join(option["description"].split())]
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    header = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    return "\n".join(header + rows) if rows else ""


def _tables_in(annotation: Any) -> Iterator[type[Options]]:
    """The tables that a type holds, apart from plugins."""
    if hasattr(annotation, "model_fields") and not issubclass(annotation, Plugin):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _tables_in(argument)
