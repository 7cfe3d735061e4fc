"""Statistics of a model's outputs."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_analyses() -> Registrations:
    return {
        "moments": f"{__name__}.moments:Moments",
        "quantiles": f"{__name__}.distribution:Quantiles",
        "density": f"{__name__}.distribution:Density",
        "exceedance": f"{__name__}.probability:Exceedance",
        "intervals": f"{__name__}.probability:Intervals",
        "sobol": f"{__name__}.sobol:SobolIndices",
        "hsic": f"{__name__}.hsic:Hsic",
        "morris": f"{__name__}.morris:MorrisScreening",
    }
