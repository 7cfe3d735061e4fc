"""Cheap stand-ins for a model."""

from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_surrogates() -> Registrations:
    return {
        "gp": f"{__name__}.gaussian_process:GaussianProcess",
        "pce": f"{__name__}.pce:PolynomialChaos",
        "sparse-grid": f"{__name__}.sparse_grid:GridInterpolation",
        "multi-element": f"{__name__}.multi_element:MultiElementChaos",
        "galerkin": f"{__name__}.galerkin:Galerkin",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    return {"kind": "gp"} if role == "surrogate" and given is None else None
