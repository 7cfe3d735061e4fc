"""Models of measurement and model error."""

from collections.abc import Mapping
from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_noise() -> Registrations:
    return {
        "gaussian": f"{__name__}.gaussian:Gaussian",
        "student-t": f"{__name__}.student_t:StudentT",
        "lognormal": f"{__name__}.lognormal:LogNormalNoise",
        "correlated": f"{__name__}.correlated:Correlated",
        "discrepancy": f"{__name__}.discrepancy:Discrepancy",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    return {"kind": "gaussian", **given} if role == "noise" and isinstance(given, Mapping) else None
