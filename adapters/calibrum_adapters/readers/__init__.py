"""Readers of solver output files."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_readers() -> Registrations:
    return {"text": f"{__name__}.text:TextReader"}
