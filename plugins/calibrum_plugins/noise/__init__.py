"""Models of measurement and model error."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_noise() -> Registrations:
    return {
        "gaussian": f"{__name__}.gaussian:Gaussian",
    }
