"""Strategies that spend solver runs on a posterior."""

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
