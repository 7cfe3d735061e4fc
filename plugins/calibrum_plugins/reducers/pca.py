"""Principal components: the baseline that looks at size rather than at information."""

from typing import Literal

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from calibrum import Array
from calibrum_plugins.reducers.moments import PriorMoments
from calibrum_plugins.reducers.subspace import SubspaceReducer


class PrincipalComponents(SubspaceReducer):
    """Keeps the dominant eigenvectors of a covariance, whatever the noise along them."""

    of: Literal["outputs", "observations"] = "outputs"
    """Whose covariance: that of the model's outputs, or that of outputs plus noise."""

    def directions(self, moments: PriorMoments, observed: Array | None, rank: int) -> Array:
        noise, size = moments.noise, len(moments.mean)
        factor = noise.times(moments.spreads[:, None] * moments.modes)

        def covariance(vector: Array) -> Array:
            return (factor @ vector) @ factor + noise.times(noise.times(vector, transposed=True))

        if self.of == "outputs":
            vectors = np.linalg.svd(factor, full_matrices=False)[2][:rank]
        elif rank >= size:
            vectors = np.eye(size)
        else:
            operator = LinearOperator((size, size), covariance, dtype=float)
            start = np.random.default_rng(0).standard_normal(size)
            vectors = eigsh(operator, rank, v0=start, tol=1e-10)[1].T[::-1]
        return noise.times(vectors, transposed=True)
