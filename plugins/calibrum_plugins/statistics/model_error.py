"""What a posterior says about the error of the model itself."""

from contextlib import suppress
from typing import ClassVar

import numpy as np

from calibrum import (
    Calibrated,
    CalibrumError,
    Findings,
    Series,
    Stage,
    StageContext,
    Tree,
    band,
)

_MOST_OPERATIONS = 1e10
"""Each draw factorises a covariance, so long tables get fewer draws: a few seconds' worth."""
_FEWEST_DRAWS, _MOST_DRAWS = 200, 2000
_MOST_COORDINATES = 5000
"""A longer output gets its bands at the measurements alone, which bounds their memory."""


class ModelError(Stage):
    """Predictions with and without each table's discrepancy, and any optimised noise parameters.

    They are given at the output's own coordinates if it has any, else at those of the measurements.
    """

    needs_posterior: ClassVar[bool] = True

    def run(self, context: StageContext) -> Findings:
        calibrated, problem = context.posterior, context.posterior.problem
        likelihood = problem.likelihood
        noise = likelihood.values(likelihood.observed[None], calibrated.draws[:1])
        tables = {
            name: block
            for name, block in likelihood.blocks.items()
            if block.misfit.discrepancy(block.measurements.values[None], noise)
        }
        optimised = [name for name in likelihood.parameters if name not in problem.prior.marginals]
        if not tables and not optimised:
            return Findings(exact=True)
        size = max((len(block.measurements.values) for block in tables.values()), default=1)
        count = int(np.clip(_MOST_OPERATIONS / size**3, _FEWEST_DRAWS, _MOST_DRAWS))
        points = calibrated.outputs.draws[:count]
        predicted = calibrated.predict(problem.inputs_of(points))
        noise, arrays = likelihood.values(predicted, points), {}
        for name, block in tables.items():
            fitted = predicted[:, likelihood.rows[name]]
            model = _whole_output(calibrated, name, count) or Series(
                fitted, block.measurements.along
            )
            found = block.misfit.discrepancy(fitted, noise, model.along)
            assert found is not None
            # The bands are pointwise, and come out smooth if the coordinates share their draws.
            error = found[0] + found[1] * context.rng.standard_normal((len(points), 1))
            parts = {"model": model.values, "discrepancy": error, "corrected": model.values + error}
            arrays[name] = {
                "along": model.along,
                **{key: band(part) for key, part in parts.items()},
            }
        findings = Findings(arrays={"discrepancy": arrays}, exact=True)
        if not optimised:
            return findings
        bands = {name: band(noise[name]) for name in optimised}
        listed = ", ".join(f"{name} = {_spread(found)}" for name, found in bands.items())
        return findings | Findings(
            {"optimised": bands}, notes=(f"Optimised, not sampled: {listed}.",)
        )


def _spread(found: Tree) -> str:
    low, middle, high = (f"{found[key]:.3g}" for key in ("q05", "q50", "q95"))
    return middle if low == high else f"{middle} (90%: {low} to {high})"


def _whole_output(calibrated: Calibrated, table: str, count: int) -> Series | None:
    with suppress(CalibrumError):
        series = calibrated.compared_output(table)
        if series.along is not None and len(series.along) <= _MOST_COORDINATES:
            return Series(series.values.reshape(len(series.values), -1)[:count], series.along)
    return None
