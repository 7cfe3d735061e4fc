"""Adapters for particular solvers."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_models() -> Registrations:
    return {}
