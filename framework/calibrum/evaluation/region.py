"""Where a posterior lies, and which solver runs lie there too."""

import numpy as np

from calibrum.arrays import Array
from calibrum.numerics.batching import batches
from calibrum.priors.prior import Prior

_DRAWS_PER_INPUT = 4
"""With fewer, a covariance is too noisy to measure distances by, and only the sds are used."""
_LANDMARKS = 1000
"""So many draws outline a posterior, and keep their table of distances small."""
_INSIDE = 0.5
"""A run within this many posterior sds of a draw lies among the draws, however dense they are."""


class Region:
    """The part of the inputs that draws (n, k) fill. Distances are in the draws' own sds."""

    BESIDE = 0.1
    """Runs within this many sds of each other count as one place."""

    def __init__(self, prior: Prior, draws: Array) -> None:
        self._prior, self._draws = prior, draws
        cloud = prior.to_scaled(draws)
        self._centre, self._sds = cloud.mean(axis=0), np.maximum(cloud.std(axis=0), 1e-12)
        self._axes = None
        if len(draws) > _DRAWS_PER_INPUT * prior.dimension:
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(cloud.T)))
            self._axes = axes / np.sqrt(np.maximum(variances, 1e-30))

    def whiten(self, inputs: Array) -> Array:
        """Inputs (n, k) in coordinates in which the draws have mean 0 and unit covariance."""
        offsets = self._prior.to_scaled(inputs) - self._centre
        return offsets / self._sds if self._axes is None else offsets @ self._axes

    def reaches(self, inputs: Array) -> Array:
        """Which inputs (n,) are at most one sd beyond the outermost draws, and so could matter."""
        outermost = np.quantile(np.linalg.norm(self.whiten(self._draws), axis=1), 0.999)
        return np.linalg.norm(self.whiten(inputs), axis=1) <= outermost + 1

    def nearest(self, inputs: Array) -> tuple[Array, int]:
        """The order (n,) of inputs by their distance from a draw, and how many lie among draws."""
        from scipy.spatial.distance import cdist

        cloud = self.whiten(np.unique(self._draws[:: 1 + len(self._draws) // _LANDMARKS], axis=0))
        distances = _to_nearest(self.whiten(inputs), cloud)
        widest_gap = np.sort(cdist(cloud, cloud), axis=1)[:, :2].max()
        inside = int((distances <= max(_INSIDE, widest_gap)).sum())
        return np.argsort(distances, kind="stable"), inside

    def unexplained(self, failed: Array, good: Array) -> Array:
        """The failed inputs within reach with no good run beside them, as a stray crash has."""
        near = failed[self.reaches(failed)]
        if not len(near) or not len(good):
            return near
        places, others = (self._prior.to_scaled(inputs) / self._sds for inputs in (near, good))
        return near[_to_nearest(places, others) > self.BESIDE]


def _to_nearest(places: Array, others: Array) -> Array:
    from scipy.spatial.distance import cdist

    parts = batches(len(places), len(others)) or [slice(None)]
    return np.concatenate([cdist(places[rows], others).min(axis=1) for rows in parts])
