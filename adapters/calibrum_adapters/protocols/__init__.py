"""Adapters for couplings made for other tools."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_models() -> Registrations:
    return {}
