"""Posterior samplers."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_samplers() -> Registrations:
    return {
        "auto": f"{__name__}.auto:Auto",
        "smc": f"{__name__}.smc:Smc",
    }
