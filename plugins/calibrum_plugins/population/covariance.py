"""Keep a sample covariance fit to be factorised."""

import numpy as np

from calibrum import Array


def regularised(covariance: Array) -> Array:
    """Covariances (..., d, d), made positive definite by far less than any direction's variance."""
    variances = np.diagonal(covariance, axis1=-2, axis2=-1)[..., None]
    return covariance + (1e-13 * variances + 1e-28) * np.eye(covariance.shape[-1])
