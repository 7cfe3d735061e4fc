"""Priors for one parameter."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_priors() -> Registrations:
    return {
        "uniform": f"{__name__}.uniform:Uniform",
        "loguniform": f"{__name__}.uniform:LogUniform",
        "normal": f"{__name__}.normal:Normal",
        "lognormal": f"{__name__}.normal:LogNormal",
        "scipy": f"{__name__}.scipy_family:ScipyFamily",
        "fixed": f"{__name__}.fixed:Fixed",
        "karhunen-loeve": f"{__name__}.karhunen_loeve:KarhunenLoeve",
    }
