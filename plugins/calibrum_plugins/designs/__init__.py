"""Ways to choose points under the prior."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_designs() -> Registrations:
    return {
        "monte-carlo": f"{__name__}.samples:MonteCarlo",
        "lhs": f"{__name__}.samples:LatinHypercube",
        "sobol": f"{__name__}.samples:SobolSequence",
        "halton": f"{__name__}.samples:HaltonSequence",
        "sparse-grid": f"{__name__}.sparse_grid:SparseGrid",
        "multi-element": f"{__name__}.multi_element:MultiElement",
        "saltelli": f"{__name__}.saltelli:Saltelli",
        "morris": f"{__name__}.morris:MorrisDesign",
        "file": f"{__name__}.from_file:FromFile",
    }
