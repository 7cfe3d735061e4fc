"""Priors for one parameter."""

from typing import Any

from calibrum import Registrations, hookimpl
from calibrum_plugins.priors.frozen import table_of_frozen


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


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    if role == "prior" and isinstance(given, int | float) and not isinstance(given, bool):
        return {"prior": "fixed", "value": given}
    if role == "prior" and hasattr(given, "dist") and hasattr(given, "ppf"):
        return table_of_frozen(given)
    return None
