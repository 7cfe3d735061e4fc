"""Statistics of a model's outputs."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_analyses() -> Registrations:
    return {}
