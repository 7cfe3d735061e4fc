"""Strategies that spend solver runs on a posterior."""

from collections.abc import Mapping
from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_calibrations() -> Registrations:
    return {
        "adaptive": f"{__name__}.adaptive:Adaptive",
        "direct": f"{__name__}.direct:Direct",
        "global": f"{__name__}.global_surrogate:Global",
        "iterative-pce": f"{__name__}.iterative_pce:IterativePce",
        "delayed-acceptance": f"{__name__}.delayed_acceptance:DelayedAcceptance",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    if role != "calibration" or not isinstance(given, Mapping):
        return None
    # Any other key, a misspelt `budget` too, gets its error message from the adaptive calibration.
    direct = set(given) <= {"sampler", "failures", "reducer", "statistics"}
    return {"kind": "direct" if direct else "adaptive", **given}
