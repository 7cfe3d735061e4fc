"""The density that samplers explore, and the walkers that explore it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calibrum import Array, CalibrumError, InputError, LogLikelihood, Prior
from calibrum_plugins.samplers.coordinates import Coordinates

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
        return self.join(proposed)[np.arange(len(self)) + len(self) * accepted]

    def log_density(self, power: float = 1.0) -> Array:
        """log(prior * likelihood^power), (n,)."""
        return self.log_prior + power * self.log_likelihood


class Target:
    """Prior and likelihood in working coordinates, with a count of likelihood evaluations."""

    def __init__(self, prior: Prior, log_likelihood: LogLikelihood) -> None:
        self.prior = prior
        self.coordinates = Coordinates(prior)
        self.evaluations = 0
        self._log_likelihood = log_likelihood

    def at(self, positions: Array) -> Walkers:
        """Evaluate positions (n, d). The likelihood sees only those that the prior allows."""
        points = self.coordinates.points(positions)
        log_prior = self.coordinates.log_prior(points, positions)
        allowed = log_prior > -np.inf
        log_likelihood = np.full(len(points), -np.inf)
        if allowed.any():
            log_likelihood[allowed] = self._evaluate(points[allowed])
        return Walkers(points, positions, log_prior, log_likelihood)

    def from_prior(self, count: int, rng: np.random.Generator) -> Walkers:
        """Draws from the prior: `count`, or more until enough of them have a likelihood."""
        wanted = min(count, max(count // 10, 4 * self.prior.dimension))
        points = self.prior.sample(count, rng)
        values = self._evaluate(points)
        while np.isfinite(values).sum() < wanted and len(points) < _MOST_SEARCH_DRAWS:
            more = self.prior.sample(min(len(points), _MOST_SEARCH_DRAWS - len(points)), rng)
            points, values = np.vstack([points, more]), np.append(values, self._evaluate(more))
        if not np.isfinite(values).any():
            raise CalibrumError(
                f"the likelihood is zero or undefined at all of {len(points)} draws from the "
                "prior; check the model and the noise, or narrow the priors"
            )
        return self.placed(points, values)

    def placed(self, points: Array, log_likelihood: Array) -> Walkers:
        """Walkers at points whose likelihood is known."""
        positions = self.coordinates.positions(points)
        log_prior = self.coordinates.log_prior(points, positions)
        return Walkers(points, positions, log_prior, log_likelihood)

    def adapt_to(self, walkers: Walkers) -> Walkers:
        """Change to the coordinates that suit these walkers, and restate them there."""
        self.coordinates = Coordinates.suited_to(self.prior, walkers.points)
        return self.placed(walkers.points, walkers.log_likelihood)

    def _evaluate(self, points: Array) -> Array:
        self.evaluations += len(points)
        values = np.asarray(self._log_likelihood(points.copy()), dtype=float)
        if values.shape != (len(points),):
            raise InputError(
                f"the log-likelihood must give one value for each of {len(points)} points, "
                f"shape ({len(points)},); it gave shape {values.shape}"
            )
        if (values == np.inf).any():
            where = dict(zip(self.prior.names, points[np.nanargmax(values)].tolist(), strict=True))
            raise InputError(f"the likelihood is infinite at {where}, so there is no posterior")
        return np.where(np.isnan(values), -np.inf, values)
