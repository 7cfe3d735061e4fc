"""Turn options back into the plain tables that would build them."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from calibrum.loading.options import Options, Plugin
from calibrum.loading.registry import Registry


def describe(value: Any, registry: Registry | None = None) -> Any:
    """Options as JSON values. A function or other object is given by its qualified name."""
    if isinstance(value, Options):
        registry = registry or Registry()
        fields = type(value).model_fields
        table = {
            (fields[name].alias if name in fields else None) or name: describe(part, registry)
            for name, part in value
            if part is not None
        }
        if not isinstance(value, Plugin):
            return table
        entry = registry.entry_of(value)
        return {value.selector: entry.name if entry else _qualified(value), **table}
    if isinstance(value, Mapping):
        return {str(key): describe(part, registry) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [describe(part, registry) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str | int | float | None) else _qualified(value)


def digest(value: Any) -> str:
    """A fingerprint of options or JSON values, the same in every process."""
    return hashlib.sha256(json.dumps(describe(value)).encode()).hexdigest()[:32]


def _qualified(value: Any) -> str:
    named = value if hasattr(value, "__qualname__") else type(value)
    module = "" if named.__module__.startswith("calibrum_local_") else f"{named.__module__}:"
    return f"{module}{named.__qualname__}"
