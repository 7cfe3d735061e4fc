"""Validated options: one declaration serves TOML, Python, `calibrum plugins` and the docs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)

from calibrum.errors import InputError, suggest
from calibrum.loading.registry import Registry


@dataclass(frozen=True)
class Origin:
    """Where a table is being read: the plugins that it may name, and the folder of its paths."""

    registry: Registry = field(default_factory=Registry)
    folder: Path = field(default_factory=Path.cwd)


def resolve_path(path: Path | str, info: ValidationInfo) -> Path:
    """Inside a validator, make a path absolute: relative to the study file, if there is one."""
    folder = info.context.folder if info.context else Path.cwd()
    return folder / Path(path).expanduser()


def _existing(path: Path, info: ValidationInfo) -> Path:
    resolved = resolve_path(path, info)
    if not resolved.exists():
        siblings = [entry.name for entry in resolved.parent.glob("*")]
        hint = suggest(resolved.name, siblings)
        raise InputError(f"{resolved} does not exist" + (f"; {hint}" if hint.endswith("?") else ""))
    return resolved


StudyPath = Annotated[Path, AfterValidator(_existing)]
"""An option that names an existing file or folder, relative to the study file."""


class Options(BaseModel):
    """A table of options. They never change, and an unknown key suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, given: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if "role" in vars(cls) and issubclass(cls, Plugin) and not isinstance(given, Plugin):
            return _choose(cls, given, info.context or Origin())
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            keys = [option.alias or name for name, option in cls.model_fields.items()]
            given = _respelt(given, keys)
            for key in given:
                if key not in keys:
                    raise InputError(f"unknown key '{key}'; {suggest(str(key), keys)}")
        return handler(given)


class Plugin(Options):
    """The base of every contract. A plugin's fields are its options.

    An option whose type is a contract, such as `sampler: Sampler`, takes a plugin object, a name,
    or a table with `kind`.
    """

    role: ClassVar[str]
    """The kind of plugin. Contracts set it; plugins do not."""
    selector: ClassVar[str] = "kind"

    @classmethod
    def as_table(cls, given: Any) -> Any:
        """Spell out a shorthand: by default, a plugin's name alone."""
        return {cls.selector: given} if isinstance(given, str) else given


def _respelt(table: Mapping[Any, Any], keys: list[str]) -> dict[Any, Any]:
    """The table with each key that differs from a known one only in letter case put right."""
    known = {key.lower(): key for key in keys}
    respelt = {}
    for key, value in table.items():
        proper = key if key in keys else known.get(str(key).lower(), key)
        if proper in respelt:
            raise InputError(f"the key '{proper}' is given twice, in different letter case")
        respelt[proper] = value
    return respelt


def _choose(contract: type[Plugin], given: Any, origin: Origin) -> Plugin:
    if isinstance(given, Mapping):
        given = _respelt(given, [contract.selector, *contract.model_fields])
    table = contract.as_table(given)
    if not (isinstance(table, Mapping) and contract.selector in table):
        table = origin.registry.default(contract.role, table) or table
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table with '{contract.selector}', found {given!r}")
    options = dict(table)
    if contract.selector not in options:
        names = ", ".join(origin.registry.entries(contract.role))
        raise InputError(
            f"the key '{contract.selector}' is missing (found: {', '.join(options) or 'no keys'}); "
            f"it picks one of: {names}"
        )
    chosen = find_plugin(contract.role, str(options.pop(contract.selector)), origin.registry)
    return chosen.model_validate(options, context=origin)


def find_plugin(role: str, name: str, registry: Registry) -> type[Plugin]:
    """The class that a hook offers, or the one in memory that "module:Class" names.

    Nothing is imported for the latter, because a saved result must not run any code.
    """
    if ":" not in name or name in registry.entries(role):
        return registry.find(role, name)
    classes = [Plugin]
    for cls in classes:
        classes += cls.__subclasses__()
    # In a notebook, the latest definition comes last.
    for cls in reversed(classes):
        if f"{cls.__module__}:{cls.__qualname__}" == name and getattr(cls, "role", None) == role:
            return cls
    raise InputError(
        f"there is no {role} '{name}'; in Python, define or import that class first, and "
        "elsewhere use the name under which a hook offers it"
    )


T = TypeVar("T", bound=Options)


def validate(cls: type[T], given: Any, origin: Origin, label: str = "") -> T:
    """Build options from a table, or raise one `InputError` that names each bad key."""
    try:
        return cls.model_validate(given, context=origin)
    except ValidationError as error:
        raise InputError(explain(error, label)) from None


def explain(error: ValidationError, label: str = "") -> str:
    """Put pydantic's findings in the words of a study file."""
    found: dict[str, list[str]] = {}
    for fault in error.errors():
        # A union adds the names of its member types to the path; they mean nothing to a user.
        path = [str(step) for step in fault["loc"] if not _names_a_type(str(step))]
        if fault["type"] == "missing":
            message = f"the key '{path.pop()}' is missing"
        elif fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        else:
            wanted = fault["msg"].replace("Input should be", "expected")
            message = f"{wanted[0].lower()}{wanted[1:]}, found {fault['input']!r:.80}"
        found.setdefault(".".join(path), []).append(message)
    return "\n".join(
        ": ".join(filter(None, [label, key, "; ".join(dict.fromkeys(messages))]))
        for key, messages in found.items()
    )


def _names_a_type(step: str) -> bool:
    simple = {"float", "int", "str", "bool", "callable"}
    return step in simple or step.startswith("constrained-") or step.endswith("]")


def create(role: str, kind: str, /, **options: Any) -> Any:
    """Build an installed plugin by name, as in `create("sampler", "auto", ess=2000)`."""
    origin = Origin()
    return validate(find_plugin(role, kind, origin.registry), options, origin, f"{role} '{kind}'")


def nested(wanted: type[T], value: Any) -> Iterator[T]:
    """Every table of the wanted class inside some options, outermost first."""
    if isinstance(value, wanted):
        yield value
    if isinstance(value, Options | Mapping):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from nested(wanted, part)
