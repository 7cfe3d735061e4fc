"""Describe the installed plugins and their options."""

import inspect
import json
import textwrap
import types
import typing
from typing import TYPE_CHECKING, Any

import calibrum
from calibrum.errors import InputError, suggest
from calibrum.hookspecs import ROLES
from calibrum.loading.providers import cause
from calibrum.loading.registry import Entry, Registry

if TYPE_CHECKING:
    from calibrum.loading.options import Options, Plugin

_MOST_KEYS = 3
"""A table with more keys than this is too long to spell out as a type."""
_TYPE_NAMES = {
    "int": "integer",
    "float": "number",
    "str": "text",
    "bool": "true or false",
    "Path": "path",
    "Any": "any",
    "JsonValue": "any",
    "dict": "table",
    "tuple": "list",
    "list": "list",
    "Pattern": "regular expression",
    "ByteSize": "size",
    "Callable": "function",
    "ndarray": "array",
    "NDArray": "array",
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
    lines += [f"left out {package}: {why}" for package, why in registry.broken.items()]
    return "\n".join([*lines, "", "`calibrum plugins NAME` shows the options of one."])


def manual(registry: Registry, name: str) -> str:
    """The description and options of every plugin with this name."""
    pages = []
    for entry in _named(registry, name):
        cls = entry.load()
        lines = [f"{entry.role} '{name}' ({entry.package} {entry.version})", ""]
        lines += [inspect.cleandoc(cls.__doc__ or ""), ""]
        for key, option in options_of(cls, registry).items():
            default = f"default {default}" if (default := default_of(option)) else "optional"
            need = "required" if option["required"] else default
            lines.append(f"  {key} ({option['type']}; {need})")
            lines.append(textwrap.indent(option["description"], "      "))
        pages.append("\n".join(lines))
    return "\n\n".join(pages)


def as_tree(registry: Registry, name: str | None = None) -> dict[str, Any]:
    """Plugins with their options. One that cannot be loaded has an `error` and stops nothing."""
    tree: dict[str, Any] = {plural: {} for plural in ROLES.values()}
    for entry in _named(registry, name):
        tree[ROLES[entry.role]][entry.name] = _details(entry, registry)
    return tree


def contract_of(role: str) -> "type[Plugin]":
    """The class from which the plugins of one kind derive."""
    return getattr(calibrum, "Marginal" if role == "prior" else role.capitalize())


def options_of(cls: "type[Options]", registry: Registry) -> dict[str, dict[str, Any]]:
    """The type, default and description of each option, the required ones first."""
    from calibrum.loading.description import describe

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


def default_of(option: dict[str, Any]) -> str:
    """An option's default as a study file would give it, or nothing if it is unset or empty."""
    default = option["default"]
    if isinstance(default, dict):
        default = default.get("kind")
    return "" if default in (None, []) else json.dumps(default)


def _named(registry: Registry, name: str | None) -> list[Entry]:
    entries = [entry for role in ROLES for entry in registry.entries(role).values()]
    names = [entry.name for entry in entries]
    if name and name not in names:
        raise InputError(f"no plugin is named '{name}'; {suggest(name, names)}")
    return [entry for entry in entries if not name or entry.name == name]


def _details(entry: Entry, registry: Registry) -> dict[str, Any]:
    details: dict[str, Any] = {"package": entry.package, "version": entry.version}
    try:
        cls = entry.load()
        options = options_of(cls, registry)
    except Exception as error:
        return {**details, "options": {}, "error": cause(error)}
    return {**details, "description": inspect.cleandoc(cls.__doc__ or ""), "options": options}


def _type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(arguments[0])
    if origin is typing.Literal:
        return " or ".join(map(json.dumps, arguments))
    if origin in (typing.Union, types.UnionType):
        names = (_type_name(member) for member in arguments if member is not type(None))
        return " or ".join(dict.fromkeys(names))
    if origin in (list, dict) and (inner := _type_name(arguments[-1])) != "any":
        return f"{_TYPE_NAMES[origin.__name__]} of {f'({inner})' if ' or ' in inner else inner}"
    name = getattr(origin or annotation, "__name__", str(annotation))
    keys = list(getattr(annotation, "model_fields", ()))
    table = "table" if len(keys) > _MOST_KEYS else f"{{ {', '.join(keys)} }}"
    return _TYPE_NAMES.get(name, getattr(annotation, "role", table if keys else name))
