"""Subspaces that keep the posterior close to the full one (Giraldi et al. 2018).

Both criteria treat inputs and observations as jointly Gaussian. In suitable coordinates that is
y = B q + e, with q and e standard normal and B diagonal; d + 1 of them hold all that matters.
"""

from dataclasses import dataclass

import numpy as np

from calibrum import Array, InputError
from calibrum_plugins.reducers import grassmann
from calibrum_plugins.reducers.moments import PriorMoments
from calibrum_plugins.reducers.subspace import SubspaceReducer


class ExpectedKullbackLeibler(SubspaceReducer):
    """Minimises the divergence from the full posterior, on average over possible measurements."""

    def directions(self, moments: PriorMoments, observed: Array | None, rank: int) -> Array:
        """The optimum on the Grassmann manifold is known: the largest entries of B."""
        canonical = _Canonical.of(moments)
        # Past d directions the criterion is indifferent, but a nonlinear model is not.
        best = np.vstack([canonical.axes[: len(canonical.gains)], np.eye(len(canonical.axes))])
        return best[: min(rank, len(canonical.axes))] @ moments.modes


class KullbackLeibler(ExpectedKullbackLeibler):
    """Minimises the divergence from the full posterior, for the measurements at hand."""

    def directions(self, moments: PriorMoments, observed: Array | None, rank: int) -> Array:
        if observed is None:
            raise InputError("the kullback-leibler reducer needs measurements")
        canonical = _Canonical.of(moments)
        count = len(canonical.gains)
        if rank >= count:
            return super().directions(moments, observed, rank)
        residual = moments.noise.solve(observed - moments.mean)
        inside = moments.modes @ residual
        data = canonical.axes @ inside
        # What the inputs cannot explain is one further axis, on which the gain is zero.
        rest = data[count:] @ canonical.axes[count:] @ moments.modes
        outside = residual - inside @ moments.modes
        length = np.hypot(np.linalg.norm(data[count:]), np.linalg.norm(outside))
        axes, data = canonical.axes[:count] @ moments.modes, data[:count]
        if length > 1e-8 * np.linalg.norm(residual):
            axes, data = np.vstack([axes, (rest + outside) / length]), np.append(data, length)
        divergence = Divergence(np.eye(len(data), count) * canonical.gains, data)
        return grassmann.minimise(divergence, np.eye(len(data), rank)).T @ axes


@dataclass(frozen=True)
class Divergence:
    """KL(full posterior, posterior given V'y) for y = B q + e, with q and e standard normal."""

    gains: Array
    """B, (k, d), zero off its diagonal."""
    data: Array
    """y, (k,)."""

    def __call__(self, subspace: Array) -> tuple[Array, Array]:
        """The divergence at orthonormal V (k, r), and its Euclidean gradient.

        With P and m the reduced posterior's precision and mean, C and m* the full one's covariance
        and mean, and e = m* - m: 2 KL = tr(P C) - d + e'P e - logdet(P C). Scaling q so that
        C = I keeps the terms small however precise the data are.
        """
        prior = 1 / (1 + np.diag(self.gains) ** 2)
        gains = self.gains * np.sqrt(prior)
        seen, kept = subspace.T @ gains, subspace.T @ self.data
        precision = np.diag(prior) + seen.T @ seen
        covariance = np.linalg.inv(precision)
        mean = covariance @ (kept @ seen)
        error = self.data @ gains - mean
        value = np.trace(precision) - len(prior) + error @ precision @ error
        value -= np.linalg.slogdet(precision)[1]
        shift, misfit = gains @ error, self.data - gains @ mean
        gradient = gains @ (np.eye(len(prior)) + np.outer(error, error) - covariance) @ seen.T
        gradient -= np.outer(shift, misfit @ subspace) + np.outer(misfit, shift @ subspace)
        return value / 2, gradient


@dataclass(frozen=True)
class _Canonical:
    """Combinations of the modes in which the noise, and all that is not linear, is white."""

    axes: Array
    """Rows (k, k); the first d see one input each."""
    gains: Array
    """How strongly, (d,)."""

    @classmethod
    def of(cls, moments: PriorMoments) -> "_Canonical":
        if not moments.coupling.size:
            raise InputError("a Kullback-Leibler reducer needs the points of its runs")
        spreads, coupling = moments.spreads[:, None], moments.coupling
        unexplained = np.eye(len(spreads))
        if not moments.linear:
            shares, vectors = np.linalg.eigh(unexplained - coupling @ coupling.T)
            unexplained = np.vstack([unexplained, (spreads * vectors * shares.clip(0) ** 0.5).T])
        whitener = np.linalg.inv(np.linalg.qr(unexplained, mode="r")).T
        turn, gains, _ = np.linalg.svd(whitener @ (spreads * coupling))
        return cls(turn.T @ whitener, gains)
