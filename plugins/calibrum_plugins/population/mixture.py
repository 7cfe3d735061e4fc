"""A mixture of Student-t distributions, fitted to walkers and used to propose their moves."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log, pi

import numpy as np

from calibrum import Array, batches
from calibrum_plugins.population.clustering import cluster
from calibrum_plugins.population.covariance import regularised

# This share of the proposals is spread evenly, so that a minor mode is visited often.
_EVEN_SHARE = 0.15
# Components are handled together while the temporary arrays are small enough for the cache.
_NUMBERS_AT_ONCE = 30_000
# The clusters are a good start, so expectation-maximisation takes few steps.
_EM_STEPS = 4


@dataclass(frozen=True)
class Mixture:
    """K components in d dimensions."""

    weights: Array
    """(K,), summing to 1."""
    centres: Array
    """(K, d)."""
    factors: Array
    """Square roots of the scale matrices, lower triangular, (K, d, d)."""
    freedom: float
    """The degrees of freedom of every component."""

    @classmethod
    def fit(
        cls, positions: Array, weights: Array | None = None, split: bool = True, tails: float = 1
    ) -> "Mixture":
        """Fit positions (n, d), with one component unless `split`.

        The components are found before the weights (n,) are applied, so that one which the
        weights all but remove keeps a usable shape. `tails` above 1 makes the tails heavier.
        """
        count, dimension = positions.shape
        weights = np.full(count, 1 / count) if weights is None else weights
        members = cluster(positions) if split else [np.arange(count)]
        centres = np.stack([positions[rows].mean(axis=0) for rows in members])
        offsets = [positions[rows] - centre for rows, centre in zip(members, centres, strict=True)]
        scales = regularised(np.stack([offset.T @ offset / len(offset) for offset in offsets]))
        freedom = 2 + (2 * dimension + 4) / tails
        sizes = np.array([len(rows) for rows in members])
        mixture = cls(sizes / count, centres, np.linalg.cholesky(scales), freedom)
        for _ in range(_EM_STEPS if len(members) > 1 else 1):
            mixture = mixture._improved(positions, weights)
        even = _EVEN_SHARE / len(members)
        return replace(mixture, weights=(1 - _EVEN_SHARE) * mixture.weights + even)

    def __len__(self) -> int:
        return len(self.weights)

    def blended(self, other: "Mixture", share: float) -> "Mixture":
        """This mixture, with a share of the weight given to another's components."""
        return Mixture(
            np.append((1 - share) * self.weights, share * other.weights),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.factors, other.factors]),
            self.freedom,
        )

    def log_density(self, positions: Array) -> Array:
        """(n,)."""
        return self.assess(positions)[0]

    def assess(self, positions: Array) -> tuple[Array, Array, Array]:
        """The log density (n,), and each component's share of it and squared distance (K, n)."""
        distances = np.empty((len(self), len(positions)))
        for some in batches(len(distances), positions.size, _NUMBERS_AT_ONCE):
            white = (positions - self.centres[some, None]) @ self._whiteners[some]
            np.einsum("knd,knd->kn", white, white, out=distances[some])
        exponent = (self.freedom + self.centres.shape[1]) / 2
        parts = self._log_peaks[:, None] - exponent * np.log(1 + distances / self.freedom)
        largest = parts.max(axis=0)
        shares = np.exp(parts - largest)
        total = shares.sum(axis=0)
        return largest + np.log(total), shares / total, distances

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        chosen = np.searchsorted(np.cumsum(self.weights)[:-1], rng.random(count))
        spread = np.sqrt(self.freedom / rng.chisquare(self.freedom, count))
        return self.centres[chosen] + spread[:, None] * self.noise(chosen, rng)

    def noise(self, chosen: Array, rng: np.random.Generator) -> Array:
        """Centred normal draws (n, d) with the scale matrices of the chosen components (n,)."""
        noise = rng.standard_normal((len(chosen), self.centres.shape[1]))
        if len(self) == 1:
            return noise @ self.factors[0].T
        if len(chosen) * self.factors[0].size <= _NUMBERS_AT_ONCE:
            return np.einsum("nij,nj->ni", self.factors[chosen], noise)
        for index, factor in enumerate(self.factors):
            rows = chosen == index
            noise[rows] = noise[rows] @ factor.T
        return noise

    def _improved(self, positions: Array, weights: Array) -> "Mixture":
        """One step of expectation-maximisation. The old shapes count as a few points."""
        dimension = positions.shape[1]
        _, shares, distances = self.assess(positions)
        shares *= weights / (weights @ weights)
        influences = shares * (self.freedom + dimension) / (self.freedom + distances)
        sizes = shares.sum(axis=1)
        centres = (influences @ positions + self.centres) / (influences.sum(axis=1)[:, None] + 1)
        scales = 2 * self.factors @ self.factors.mT
        for scale, centre, influence in zip(scales, centres, influences, strict=True):
            offsets = (positions - centre) * np.sqrt(influence)[:, None]
            scale += offsets.T @ offsets
        factors = np.linalg.cholesky(regularised(scales / (sizes + 2)[:, None, None]))
        return Mixture((sizes + 1e-3) / (sizes + 1e-3).sum(), centres, factors, self.freedom)

    @cached_property
    def _whiteners(self) -> Array:
        return np.ascontiguousarray(np.linalg.inv(self.factors).mT)

    @cached_property
    def _log_peaks(self) -> Array:
        half, freedom = self.centres.shape[1] / 2, self.freedom
        constant = lgamma(freedom / 2 + half) - lgamma(freedom / 2) - half * log(freedom * pi)
        volumes = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        return np.log(self.weights) + constant - volumes
