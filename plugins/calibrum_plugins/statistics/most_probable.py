"""The most probable point of a posterior."""

from typing import ClassVar

import numpy as np

from calibrum import Array, CalibrumError, Findings, Stage, StageContext, batches
from calibrum_plugins.statistics.laplace import find_laplace

_MOST_PARAMETERS = 300
"""The Hessian takes 2 d^2 predictions, which beyond this take longer than a calibration."""
_MOST_VALUES = 2_000_000_000
"""The search for the peak, and its Hessian, may each predict this many numbers."""


class MostProbable(Stage):
    """The maximum a posteriori point, with the Laplace approximation around it."""

    needs_posterior: ClassVar[bool] = True

    def run(self, context: StageContext) -> Findings:
        calibrated, problem = context.posterior, context.posterior.problem
        prior, likelihood, width = (
            problem.prior,
            problem.likelihood,
            len(problem.likelihood.observed),
        )
        most = _MOST_VALUES // width
        if prior.dimension > _MOST_PARAMETERS or 2 * prior.dimension**2 > most:
            raise CalibrumError(
                f"{prior.dimension} parameters are too many for {width:,} measurements"
            )

        def log_likelihood(batch: Array) -> Array:
            pieces = (batch[rows] for rows in batches(len(batch), width))
            predict = calibrated.predict_near
            return np.concatenate([likelihood(predict(problem.inputs_of(p)), p) for p in pieces])

        points, predicted = calibrated.predictions
        fits = [likelihood(predicted[rows], points[rows]) for rows in batches(len(points), width)]
        start = points[np.nanargmax(np.concatenate(fits) + prior.log_density(points))]
        found = find_laplace(prior, log_likelihood, calibrated.draws, start, most)
        summary = {
            "point": dict(zip(prior.names, found.point, strict=True)),
            "sd": dict(zip(prior.names, np.sqrt(found.covariance.diagonal()), strict=True)),
            "at_bound": [prior.names[index] for index in np.flatnonzero(found.at_bound)],
            "log_density": found.log_density,
        }
        arrays = {"names": prior.names, "point": found.point, "covariance": found.covariance}
        return Findings({"map": summary}, {"map": arrays}, exact=True)
