"""Coordinates for a surrogate that is fitted to a small part of the prior."""

import numpy as np

from calibrum import Array, Prior


def local_prior(prior: Prior, inputs: Array) -> Prior:
    """Independent normals (lognormals for log priors) with the means and sds of inputs (n, k)."""
    # A mean rounds by the order of its array in memory, and replay needs the same bits.
    straight = prior.to_logarithms(np.ascontiguousarray(inputs))
    means, sds = straight.mean(axis=0), straight.std(axis=0)
    return Prior(
        {
            name: {"prior": "lognormal", "median": np.exp(mean), "log_sd": sd or 1.0}
            if logarithmic
            else {"prior": "normal", "mean": mean, "sd": sd or 1.0}
            for name, logarithmic, mean, sd in zip(
                prior.names, prior.logarithmic, means, sds, strict=True
            )
        }
    )
