"""Describe the installed plugins and their options."""

import inspect
import textwrap
import types
import typing
from typing import TYPE_CHECKING, Any

from calibrum.errors import InputError, suggest
from calibrum.hookspecs import ROLES
from calibrum.registry import Entry, Registry

if TYPE_CHECKING:
    from calibrum.options import Options

_TYPE_NAMES = {
    "int": "integer",
    "float": "number",
    "str": "text",
    "bool": "true or false",
    "Path": "path",
    "Any": "any",
    "dict": "table",
    "tuple": "list",
    "Column": "{ column = ... }",
}


def listing(registry: Registry) -> str:
    """Names by kind and package. It imports no plugin's code."""
    lines = []
    for role, plural in ROLES.items():
        by_package: dict[str, list[str]] = {}
        for name, entry in registry.entries(role).items():
            by_package.setdefault(f"{entry.package} {entry.version}", []).append(name)
        lines.append(plural)
        for package, names in by_package.items():
            text = f"{package}: {', '.join(names)}"
            lines += textwrap.wrap(
                text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            )
    return "\n".join([*lines, "", "`calibrum plugins NAME` shows the options of one."])


def manual(registry: Registry, name: str) -> str:
    """The description and options of every plugin with this name."""
    everything = [entry for role in ROLES for entry in registry.entries(role).values()]
    pages = []
    for entry in (entry for entry in everything if entry.name == name):
        cls = entry.load()
        lines = [f"{entry.role} '{name}' ({entry.package} {entry.version})", ""]
        lines += [inspect.cleandoc(cls.__doc__ or ""), ""]
        for key, option in options_of(cls, registry).items():
            default = "required" if option["required"] else f"default {option['default']}"
            lines.append(f"  {key} ({option['type']}; {default})")
            lines.append(textwrap.indent(option["description"], "      "))
        pages.append("\n".join(lines))
    if not pages:
        raise InputError(
            f"no plugin is named '{name}'; {suggest(name, (e.name for e in everything))}"
        )
    return "\n\n".join(pages)


def as_tree(registry: Registry) -> dict[str, Any]:
    """Every plugin with its options. One that cannot be loaded has an `error` and stops nothing."""
    return {
        plural: {name: _details(entry, registry) for name, entry in registry.entries(role).items()}
        for role, plural in ROLES.items()
    }


def options_of(cls: "type[Options]", registry: Registry) -> dict[str, dict[str, Any]]:
    """The type, default and description of each option, the required ones first."""
    from calibrum.description import describe

    fields = sorted(cls.model_fields.items(), key=lambda item: not item[1].is_required())
    return {
        field.alias or name: {
            "type": _type_name(field.annotation),
            "required": field.is_required(),
            "default": None
            if field.is_required()
            else describe(field.get_default(call_default_factory=True), registry),
            "description": field.description or "",
        }
        for name, field in fields
    }


def _details(entry: Entry, registry: Registry) -> dict[str, Any]:
    details: dict[str, Any] = {"package": entry.package, "version": entry.version}
    try:
        cls = entry.load()
    except InputError as error:
        return {**details, "options": {}, "error": str(error)}
    description = inspect.cleandoc(cls.__doc__ or "")
    return {**details, "description": description, "options": options_of(cls, registry)}


def _type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(arguments[0])
    if origin is typing.Literal:
        return " or ".join(
            f'"{word}"' if isinstance(word, str) else str(word) for word in arguments
        )
    if origin in (typing.Union, types.UnionType):
        names = (_type_name(member) for member in arguments if member is not type(None))
        return " or ".join(dict.fromkeys(names))
    if origin is list:
        return f"list of {_type_name(arguments[0])}"
    name = getattr(origin or annotation, "__name__", str(annotation))
    table = "table" if hasattr(annotation, "model_fields") else name
    return _TYPE_NAMES.get(name, getattr(annotation, "role", table))
