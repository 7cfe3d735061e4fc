"""Couplings written for other tools, used as they are."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_models() -> Registrations:
    return {
        "dakota": f"{__name__}.dakota:Dakota",
        "pest": f"{__name__}.pest:Pest",
        "umbridge": f"{__name__}.umbridge:UmBridge",
    }


@hookimpl
def calibrum_readers() -> Registrations:
    return {"pest": f"{__name__}.pest_instructions:InstructionReader"}
