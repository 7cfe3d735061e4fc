"""The subspace that is most informative on average (Giraldi, Le Maître, Hoteit & Knio 2018)."""

from calibrum import Array
from calibrum_plugins.reducers.moments import PriorMoments
from calibrum_plugins.reducers.subspace import SubspaceReducer


class MutualInformation(SubspaceReducer):
    """Keeps the combinations of observations in which the model varies most against the noise."""

    def directions(self, moments: PriorMoments, observed: Array | None, rank: int) -> Array:
        """The dominant solutions of C_Y v = lambda C_E v, with lambda = 1 + spread^2."""
        return moments.modes[:rank]
