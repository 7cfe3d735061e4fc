"""The density that samplers explore, and the walkers that explore it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrum import Array, CalibrumError, InputError, LogLikelihood, Prior
from calibrum_plugins.population.coordinates import Coordinates

# This ends the search of a prior under which the likelihood is zero almost everywhere.
_MOST_SEARCH_DRAWS = 200_000


@dataclass(frozen=True)
class Walkers:
    """Points with their densities. Indexing picks walkers."""

    points: Array
    """In the parameters' own units, (n, d)."""
    positions: Array
    """In the target's coordinates, (n, d)."""
    log_prior: Array
    """In the target's coordinates, (n,)."""
    log_likelihood: Array

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> "Walkers":
        return Walkers(*(part[index] for part in vars(self).values()))

    def join(self, *others: "Walkers") -> "Walkers":
        parts = zip(*(vars(walkers).values() for walkers in (self, *others)), strict=True)
        return Walkers(*map(np.concatenate, parts))

    def moved(self, accepted: Array, proposed: "Walkers") -> "Walkers":
        """These walkers, with the accepted ones (n,) replaced by their proposals."""
        return self.join(proposed)[np.arange(len(self)) + np.where(accepted, len(self), 0)]

    def log_density(self, power: float = 1.0) -> Array:
        """log(prior * likelihood^power), (n,)."""
        return self.log_prior + power * self.log_likelihood


@dataclass
class _Counted:
    """A log-likelihood that checks its values and counts them."""

    function: LogLikelihood
    names: list[str]
    evaluations: int = 0

    def __call__(self, points: Array, allowed: Array | None = None) -> Array:
        """Values (n,). Points that are not `allowed` get minus infinity, with no evaluation."""
        values = np.full(len(points), -np.inf)
        allowed = np.ones(len(points), dtype=bool) if allowed is None else allowed
        if allowed.any():
            values[allowed] = self._checked(points[allowed])
        return values

    def _checked(self, points: Array) -> Array:
        self.evaluations += len(points)
        values = np.asarray(self.function(points), dtype=float)
        if values.shape != (len(points),):
            raise InputError(
                f"the log-likelihood must give one value for each of {len(points)} points, "
                f"shape ({len(points)},); it gave shape {values.shape}"
            )
        if (values == np.inf).any():
            where = dict(zip(self.names, points[np.nanargmax(values)].tolist(), strict=True))
            raise InputError(f"the likelihood is infinite at {where}, so there is no posterior")
        return np.where(np.isnan(values), -np.inf, values)


@dataclass(frozen=True)
class Target:
    """Prior and likelihood in some coordinates."""

    coordinates: Coordinates
    log_likelihood: _Counted

    @classmethod
    def of(cls, prior: Prior, log_likelihood: LogLikelihood) -> "Target":
        return cls(Coordinates(prior), _Counted(log_likelihood, prior.names))

    @property
    def prior(self) -> Prior:
        return self.coordinates.prior

    @property
    def evaluations(self) -> int:
        """How many points the likelihood has been given."""
        return self.log_likelihood.evaluations

    def at(self, positions: Array) -> Walkers:
        """Evaluate positions (n, d). The likelihood sees only those that the prior allows."""
        with np.errstate(all="ignore"):
            points, log_jacobian = self.coordinates.points(positions)
            log_prior = self.prior.log_density(points) + log_jacobian
        allowed = np.isfinite(log_prior)
        log_prior[~allowed] = -np.inf
        return Walkers(points, positions, log_prior, self.log_likelihood(points, allowed))

    def from_prior(self, count: int, rng: np.random.Generator) -> Walkers:
        """Draws from the prior: `count`, or more until enough of them have a likelihood."""
        wanted = min(count, max(count // 10, 4 * self.prior.dimension))
        points = self.prior.sample(count, rng)
        values = self.log_likelihood(points)
        while np.isfinite(values).sum() < wanted and len(points) < _MOST_SEARCH_DRAWS:
            more = self.prior.sample(min(len(points), _MOST_SEARCH_DRAWS - len(points)), rng)
            points, values = np.vstack([points, more]), np.append(values, self.log_likelihood(more))
        if not np.isfinite(values).any():
            raise CalibrumError(
                f"the likelihood is zero or undefined at all of {len(points)} draws from the "
                "prior; check the model and the noise, or narrow the priors"
            )
        return self.placed(points, values)

    def placed(self, points: Array, log_likelihood: Array) -> Walkers:
        """Walkers at points whose likelihood is known."""
        positions, log_jacobian = self.coordinates.positions(points)
        log_prior = self.prior.log_density(points) + log_jacobian
        return Walkers(points, positions, log_prior, log_likelihood)

    def within(self, coordinates: Coordinates) -> "Target":
        """The same target, and the same count, in other coordinates."""
        return replace(self, coordinates=coordinates)

    def restate(self, walkers: Walkers) -> Walkers:
        """Walkers from other coordinates, in these."""
        return self.placed(walkers.points, walkers.log_likelihood)
