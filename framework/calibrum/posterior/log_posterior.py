"""What a sampler from another library expects: one log density, and points to start from."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import CalibrumError
from calibrum.posterior.sampler import LogLikelihood
from calibrum.priors.prior import Prior

_DRAWS_PER_START = 50


@dataclass(frozen=True)
class LogPosterior:
    """The log of prior times likelihood. The likelihood never sees a point outside the prior."""

    prior: Prior
    log_likelihood: LogLikelihood

    def __call__(self, points: Array) -> Array:
        """Its values (n,) at points (n, d), or its value at one point (d,). Never NaN."""
        rows = np.atleast_2d(points)
        density = self.prior.log_density(rows)
        if (inside := density > -np.inf).any():
            density[inside] += self.log_likelihood(rows[inside])
        density[np.isnan(density)] = -np.inf
        return density if np.ndim(points) > 1 else density[0]

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        """Distinct points (count, d), picked by their likelihood from 50 times as many prior draws.

        The best draws would all lie on the highest peak, and hide the others from R-hat.
        """
        draws = self.prior.sample(_DRAWS_PER_START * count, rng)
        # Sorting by log weight plus Gumbel noise samples without replacement.
        keys = self.log_likelihood(draws) + rng.gumbel(size=len(draws))
        if (possible := np.count_nonzero(keys > -np.inf)) < count:
            raise CalibrumError(
                f"{count} chains need a start, but only {possible} of {len(draws):,} draws from "
                'the prior have a likelihood; narrow the priors, or use the sampler "auto"'
            )
        return draws[np.argsort(-keys)[:count]]
