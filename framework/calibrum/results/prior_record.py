"""What results.h5 keeps of the prior, so that it can be shown with no plugin at hand."""

from collections.abc import Mapping

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.numerics.bands import band, thin
from calibrum.priors.marginal import Marginal
from calibrum.priors.prior import Prior, latin_hypercube
from calibrum.stages.findings import Findings

_DRAWS = 1000


def record_prior(prior: Prior, posterior: Mapping[str, Array]) -> Findings:
    """The groups `prior`, `scales` and `fields`, given any draws (chain, draw, ...)."""
    rng = np.random.default_rng(0)
    points = latin_hypercube(prior, _DRAWS, rng)
    draws, fields = {}, {}
    for name, marginal in prior.marginals.items():
        coordinates = points[:, prior.columns[name]]
        if marginal.size:
            draws[name] = coordinates[None] if marginal.vector else coordinates.T
        if marginal.vector and name in posterior:
            fields[name] = {
                "along": marginal.value_coordinates(),
                "prior": _values(marginal, coordinates, rng),
                "posterior": _values(marginal, posterior[name].reshape(-1, marginal.size), rng),
            }
    scales = {"names": prior.names, "logarithmic": prior.logarithmic}
    return Findings(arrays={"prior": draws, "scales": scales, "fields": fields or None})


def _values(marginal: Marginal, coordinates: Array, rng: np.random.Generator) -> Tree:
    """The band of what the model receives."""
    width = marginal.value(coordinates[:1]).size
    return band(marginal.value(thin(coordinates, 10 * width, _DRAWS, rng)))
