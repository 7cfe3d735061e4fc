"""Statistics of a posterior: stages that make no solver run, and that follow every calibration."""

from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_stages() -> Registrations:
    return {
        "shrinkage": f"{__name__}.shrinkage:Shrinkage",
        "fit": f"{__name__}.fit:Fit",
        "map": f"{__name__}.most_probable:MostProbable",
        "model-error": f"{__name__}.model_error:ModelError",
        "predictive": f"{__name__}.predictive:Predictive",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    return list(calibrum_stages()) if role == "stage" and given is None else None
