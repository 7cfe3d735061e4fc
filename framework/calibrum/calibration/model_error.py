"""What a posterior says about the error of the model itself."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from calibrum.arrays import Array, Series, Tree
from calibrum.calibration.calibration import Posterior, Problem
from calibrum.errors import CalibrumError
from calibrum.numerics.bands import band, thin
from calibrum.observations.comparison import Comparison
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.stages.findings import Findings

_MOST_DRAWS = 2000
_FEWEST_DRAWS = 200
_MOST_OPERATIONS = 1e10
_MOST_COORDINATES = 5000


def describe_model_error(
    problem: Problem,
    posterior: Posterior,
    comparison: Comparison,
    outputs_at: Callable[[Array], PosteriorOutputs],
    rng: np.random.Generator,
) -> Findings:
    """Predictions with and without each table's discrepancy, and any optimised hyperparameters.

    They are given at the output's own coordinates if it has any, else at those of the measurements.
    """
    likelihood, first = problem.likelihood, posterior.chains.flat[:1]
    noise = likelihood.values(likelihood.observed[None], first)
    tables = {
        name: block
        for name, block in likelihood.blocks.items()
        if block.misfit.discrepancy(block.measurements.values[None], noise)
    }
    optimised = [name for name in likelihood.parameters if name not in problem.prior.marginals]
    if not tables and not optimised:
        return Findings()
    size = max((len(block.measurements.values) for block in tables.values()), default=1)
    count = int(np.clip(_MOST_OPERATIONS / size**3, _FEWEST_DRAWS, _MOST_DRAWS))
    points = thin(posterior.chains.flat, len(likelihood.observed), count, rng)
    outputs = outputs_at(problem.inputs_of(points))
    row_of = {bytes(inputs): row for row, inputs in enumerate(problem.inputs_of(points))}
    points = points[[row_of[bytes(inputs)] for inputs in outputs.points]]
    predicted = posterior.predict(outputs.points)
    noise, arrays = likelihood.values(predicted, points), {}
    for name, block in tables.items():
        fitted = predicted[:, likelihood.rows[name]]
        model = _whole_output(name, comparison, outputs) or Series(fitted, block.measurements.along)
        found = block.misfit.discrepancy(fitted, noise, model.along)
        assert found is not None
        # The bands are pointwise, and come out smooth if the coordinates share their draws.
        error = found[0] + found[1] * rng.standard_normal((len(points), 1))
        parts = {"model": model.values, "discrepancy": error, "corrected": model.values + error}
        arrays[name] = {"along": model.along, **{key: band(part) for key, part in parts.items()}}
    bands = {name: band(noise[name]) for name in optimised}
    listed = ", ".join(f"{name} = {_spread(found)}" for name, found in bands.items())
    summary = {"optimised": bands, "notes": [f"Optimised, not sampled: {listed}."]}
    return Findings(summary if optimised else {}, {"discrepancy": arrays})


def _spread(found: Tree) -> str:
    low, middle, high = (f"{found[key]:.3g}" for key in ("q05", "q50", "q95"))
    return middle if low == high else f"{middle} (90%: {low} to {high})"


def _whole_output(table: str, comparison: Comparison, outputs: PosteriorOutputs) -> Series | None:
    name = comparison.observations[table].output or table
    with suppress(CalibrumError):
        series = comparison.selected(table, outputs.outputs(name))
        along = series.along
        if along is not None and len(along) <= _MOST_COORDINATES and not outputs.doubts(name):
            return Series(series.values.reshape(len(series.values), -1), along)
    return None
