"""Cheap stand-ins for a model."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_surrogates() -> Registrations:
    return {
        "gp": f"{__name__}.gaussian_process:GaussianProcess",
    }
