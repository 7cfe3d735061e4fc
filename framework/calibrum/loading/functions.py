"""An option that names a function: "file.py:name", "package.module:name", or the function."""

import inspect
import pkgutil
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from calibrum.errors import InputError, suggest
from calibrum.loading.local_code import import_file
from calibrum.loading.options import resolve_path


def _located(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, str):
        return given
    place, _, name = given.rpartition(":")
    if not (place and name):
        raise InputError(f"expected a file and a function, as in model.py:forward, found '{given}'")
    file = resolve_path(place.removesuffix(".py") + ".py", info)
    if file.is_file():
        return f"{file}:{name}"
    if place.endswith(".py"):
        raise InputError(f"{file} does not exist")
    return given


StudyFunction = Annotated[str | Callable[..., Any], AfterValidator(_located)]
"""An option that names a function, in a file relative to the study. See `load_function`."""


def load_function(given: StudyFunction) -> Callable[..., Any]:
    """The function that a `StudyFunction` option names, as its file now defines it."""
    if not isinstance(given, str):
        return given
    module, (place, _, name) = load_module(given), given.rpartition(":")
    if not callable(function := getattr(module, name, None)):
        known = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{place} has no function '{name}'; {suggest(name, known)}")
    return function


def load_module(given: str) -> ModuleType:
    """The module in which a `StudyFunction` option looks for its function."""
    place = given.rpartition(":")[0]
    if place.endswith(".py"):
        return import_file(Path(place))
    try:
        return pkgutil.resolve_name(f"{place}:")
    except (ImportError, ValueError) as error:
        raise InputError(f"cannot import {place}: {error}") from error
