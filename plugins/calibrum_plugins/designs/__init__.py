"""Ways to choose points under the prior."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_designs() -> Registrations:
    return {}
