"""How a model's outputs vary under the prior, in units of the noise (Giraldi et al. 2018)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import svd

from calibrum import Array, InputError, NoiseRoot, Prior, Snapshots

# The distance of a run from a plane, in noise sds, below which rounding may be all that it is.
_FLAT = 1e-2


@dataclass(frozen=True)
class PriorMoments:
    """The whitened outputs are `spreads * z @ modes` about their mean, for k uncorrelated z."""

    noise: NoiseRoot
    mean: Array
    """The mean output, (m,), in its own units."""
    modes: Array
    """Orthonormal rows (k, m), by falling spread."""
    spreads: Array
    """The prior standard deviation (k,) along each mode."""
    coupling: Array
    """The correlation (k, d) of z with the inputs, once those are uncorrelated."""
    linear: bool
    """Whether the model was found to be linear, so that these moments have no sampling error."""

    @classmethod
    def of(cls, snapshots: Snapshots) -> "PriorMoments":
        """Exact moments if the runs lie on a plane, else those of the sample."""
        outputs, points, prior = snapshots.outputs, snapshots.points, snapshots.prior
        if len(outputs) < 2:
            raise InputError(f"a reduction needs at least 2 runs to learn from, not {len(outputs)}")
        noise = snapshots.noise or NoiseRoot.of(np.ones(outputs.shape[1]))
        mean = outputs.mean(axis=0)
        factor = noise.solve(outputs - mean)
        inputs = np.empty((len(outputs), 0)) if points is None else points
        inputs = prior.to_scaled(inputs) if prior else inputs
        centre = inputs.mean(axis=0)
        axes, triangle = np.linalg.qr(inputs - centre)
        linear = prior is not None and _on_a_plane(axes, factor)
        if prior and linear:
            slopes = np.linalg.solve(triangle, axes.T @ factor)
            prior_mean, prior_root = _input_moments(prior)
            mean = mean + noise.times((prior_mean - centre) @ slopes)
            factor, axes = prior_root.T @ slopes, np.eye(prior.dimension)
        else:
            factor /= np.sqrt(len(outputs) - 1)
        # LAPACK works in place on the transpose, which matters when m is large.
        modes, spreads, scores = svd(factor.T, full_matrices=False, overwrite_a=True)
        count = max(1, np.count_nonzero(spreads > 1e-12 * spreads[0]))
        return cls(noise, mean, modes.T[:count], spreads[:count], scores[:count] @ axes, linear)

    def information(self, directions: Array | None = None) -> float:
        """Nats that orthonormal whitened directions (r, m), or all, tell about the outputs."""
        spreads = self.spreads
        if directions is not None:
            spreads = svd(directions @ self.modes.T * spreads, compute_uv=False)
        return np.log1p(spreads**2).sum() / 2

    def rank_for(self, tolerance: float) -> int:
        """The fewest modes that leave out no more than `tolerance` nats."""
        left_out = np.cumsum(np.log1p(self.spreads[::-1] ** 2)) / 2
        return max(1, int(np.count_nonzero(left_out > tolerance)))


def _on_a_plane(axes: Array, centred: Array) -> bool:
    """Whether outputs are affine in the inputs, with at least two runs to spare as evidence."""
    if len(axes) < axes.shape[1] + 3:
        return False
    slopes = axes.T @ centred
    off = max(np.linalg.norm(row - at @ slopes) for at, row in zip(axes, centred, strict=True))
    return bool(off < _FLAT)


def _input_moments(prior: Prior) -> tuple[Array, Array]:
    """The mean (d,) of the prior's scaled coordinates, and a square root of their covariance."""
    if not prior.independent:
        scaled = prior.to_scaled(prior.sample(2**15, np.random.default_rng(0)))
        return scaled.mean(axis=0), np.linalg.cholesky(np.cov(scaled.T))
    nodes, weights = np.polynomial.hermite_e.hermegauss(16)
    weights /= weights.sum()
    scaled = prior.to_scaled(prior.from_normal(np.outer(nodes, np.ones(prior.dimension))))
    mean = weights @ scaled
    return mean, np.diag(np.sqrt(weights @ (scaled - mean) ** 2))
