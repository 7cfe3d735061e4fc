"""A JSON Schema of study files, from the options of the installed plugins.

It accepts every study that Calibrum does, if its keys have their documented letter case. Calibrum
checks more: that files exist, for example, and that `low` is below `high`.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from calibrum.hookspecs import ROLES
from calibrum.loading.options import Options, Plugin
from calibrum.loading.registry import Registry
from calibrum.manual.catalogue import contract_of
from calibrum.study.tables import StudyTables

Schema: TypeAlias = dict[str, Any]

_SHORTHANDS = {
    "prior": {"type": "number", "description": "A fixed value."},
    "reader": {"type": "string", "description": "The file, read as its suffix suggests."},
}


class _ForToml(GenerateJsonSchema):
    """Leaves out what a TOML file cannot hold, and allows what a validator may convert."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        inner, default = self.generate_inner(schema["schema"]), schema.get("default")
        return {**inner, "default": default} if isinstance(default, str | int | float) else inner

    def function_before_schema(self, schema: Any) -> Schema:
        declared = super().function_before_schema(schema)
        # The declared type still serves for completion.
        return declared if "json_schema_input_schema" in schema else {"anyOf": [declared, {}]}

    def callable_schema(self, schema: Any) -> Schema:
        return {"type": "string"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def study_schema(registry: Registry) -> Schema:
    """The schema of studies that use the registry's plugins."""
    plugins = {contract_of(role): registry.classes(role) for role in ROLES}
    classes: list[type[Options]] = [StudyTables, *plugins]
    classes += [cls for named in plugins.values() for cls in named.values()]
    places, schema = models_json_schema(
        [(cls, "validation") for cls in classes], schema_generator=_ForToml
    )
    keys = {cls: place["$ref"].rpartition("/")[2] for (cls, _), place in places.items()}
    tables = schema["$defs"]
    for contract, named in plugins.items():
        choices = [_chosen(contract, n, tables[keys[cls]], registry) for n, cls in named.items()]
        bare = [name for name, cls in named.items() if not tables[keys[cls]].get("required")]
        shorthand = _SHORTHANDS.get(contract.role, {"enum": bare})
        tables[keys[contract]] = {"anyOf": [*choices, shorthand]}
    root = tables.pop(keys[StudyTables]) | {"title": "Calibrum study"}
    return {"$schema": _ForToml.schema_dialect, **root, "$defs": _used(root, tables)}


def _chosen(contract: type[Plugin], name: str, table: Schema, registry: Registry) -> Schema:
    """A plugin's options, with the key that picks it."""
    # A validator of the whole table makes it one choice of two.
    table = table["anyOf"][0] if "anyOf" in table else table
    key, options = contract.selector, table.get("properties", {})
    samples = [{}, *({option: ""} for option in options)]
    defaults = filter(None, (registry.default(contract.role, sample) for sample in samples))
    # Any reader may be the one that a file's suffix implies.
    implied = contract.role == "reader" or any(default[key] == name for default in defaults)
    pick = {"const": name, "description": table.get("description", "")}
    required = [*([] if implied else [key]), *table.get("required", [])]
    return table | {"title": name, "properties": {key: pick, **options}, "required": required}


def _used(root: Schema, tables: Mapping[str, Schema]) -> Schema:
    """The definitions that the root refers to, directly or not."""
    used: Schema = {}
    pending: list[Any] = [root]
    for node in pending:
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            pending += node.values()
            if (name := str(node.get("$ref", "")).rpartition("/")[2]) and name not in used:
                used[name] = tables[name]
                pending.append(tables[name])
    return used
