"""Posterior samplers."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_samplers() -> Registrations:
    return {
        "auto": f"{__name__}.auto:Auto",
        "metropolis": f"{__name__}.random_walk:Metropolis",
        "adaptive-metropolis": f"{__name__}.random_walk:AdaptiveMetropolis",
        "pcn": f"{__name__}.pcn:Pcn",
        "smc": f"{__name__}.smc:Smc",
    }
