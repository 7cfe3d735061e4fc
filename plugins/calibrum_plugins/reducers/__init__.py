"""Maps from outputs to fewer numbers."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_reducers() -> Registrations:
    return {
        "eof": f"{__name__}.eof:Eof",
    }
