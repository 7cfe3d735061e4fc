"""Forward models: Python functions, programs, and the codes and protocols built on them."""

from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_models() -> Registrations:
    return {
        "python": f"{__name__}.python:Python",
        "command": f"{__name__}.command:Command",
        "manual": f"{__name__}.manual:Manual",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    return {"kind": "python", "function": given} if role == "model" and callable(given) else None
