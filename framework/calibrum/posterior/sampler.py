"""The contract of a posterior sampler."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import CalibrumError
from calibrum.loading.options import Plugin
from calibrum.numerics import diagnostics
from calibrum.priors.prior import Prior

LARGEST_RHAT = 1.05
"""Chains that agree this well differ by under a third of the posterior's sd."""
FEWEST_EFFECTIVE_DRAWS = 400
"""With these, the sampling error of a mean is a twentieth of the posterior's sd."""
_FIELD = 50
"""More numbers than this are right if their root mean square error is, not each of them."""
_RESAMPLED = 4000
"""Weighted draws are resampled to at least this many, which adds next to no error."""

LogLikelihood: TypeAlias = Callable[[Array], Array]
"""Points (n, d) to log-likelihoods (n,). Minus infinity or NaN rules a point out."""


@dataclass(frozen=True)
class Chains:
    """Equally weighted draws from a posterior."""

    draws: Array
    """Shape (chain, draw, d), in the parameters' own units, with warm-up removed."""
    log_evidence: float | None = None
    """The log marginal likelihood, from a sampler that estimates it."""
    doubts: tuple[str, ...] = ()
    """What the sampler knows to be wrong, and what to change. Any doubt withholds the verdict."""

    def __post_init__(self) -> None:
        if np.ndim(self.draws) != 3:
            raise CalibrumError(
                f"a sampler's draws must have shape (chain, draw, d), found {np.shape(self.draws)}"
            )

    @property
    def flat(self) -> Array:
        """All the draws, (chain * draw, d)."""
        return self.draws.reshape(-1, self.draws.shape[-1])

    @property
    def ess(self) -> Array:
        """The effective sample size of each coordinate, (d,)."""
        return self._diagnostics[0]

    @property
    def rhat(self) -> Array:
        """Split R-hat of each coordinate, (d,)."""
        return self._diagnostics[1]

    def converged(self, ess: float = FEWEST_EFFECTIVE_DRAWS) -> bool:
        """Whether every coordinate has this many effective draws, and a small enough R-hat."""
        return bool(self.ess.min() >= ess and self.rhat.max() <= LARGEST_RHAT)

    def shortfall(self, names: list[str]) -> str:
        """Say how far from convergence the worst of the named coordinates are."""
        return (
            f"the chains did not converge: R-hat is {self.rhat.max():.3f} for "
            f"{names[self.rhat.argmax()]} and the effective sample size is "
            f"{self.ess.min():.0f} for {names[self.ess.argmin()]}"
        )

    @cached_property
    def _diagnostics(self) -> tuple[Array, Array]:
        return diagnostics.diagnose(self.draws)


class Draws(Chains):
    """Independent draws (n, d), such as an ensemble's members, with any importance weights (n,).

    `draws` and `flat` hold them as one chain of equal weights, resampled if they have weights.
    """

    def __init__(
        self, points: Array, weights: Array | None = None, log_evidence: float | None = None
    ) -> None:
        self.points = points = np.asarray(points, dtype=float)
        shares = np.ones(len(points)) if weights is None else np.asarray(weights, dtype=float)
        if points.ndim != 2 or shares.shape != points.shape[:1]:
            raise CalibrumError(
                f"expected draws (n, d) and weights (n,), found {points.shape} and {shares.shape}"
            )
        if not (shares.min(initial=0) >= 0 and 0 < shares.sum() < np.inf):
            raise CalibrumError("the draws' weights must be finite, not negative, and not all zero")
        self.weights = shares / shares.sum()
        if weights is not None:
            count = max(len(points), _RESAMPLED)
            rows = np.searchsorted(np.cumsum(self.weights)[:-1], (np.arange(count) + 0.5) / count)
            points = points[np.random.default_rng(0).permutation(rows)]
        super().__init__(points[None], log_evidence)

    def converged(self, ess: float = FEWEST_EFFECTIVE_DRAWS) -> bool:
        """Whether there are this many effective draws; a quarter as many will do for a field."""
        needed = ess / 4 if self.points.shape[1] > _FIELD else ess
        return bool(self.ess.min() >= needed - 0.5)

    def shortfall(self, names: list[str]) -> str:
        return (
            f"the draws are too few: {self.ess.min():.0f} effective ones leave each mean uncertain "
            f"by {self.ess.min() ** -0.5:.2g} sds"
        )

    @cached_property
    def _diagnostics(self) -> tuple[Array, Array]:
        """Kish's effective size, in which copies of a draw count as one. There is no R-hat."""
        copies = np.unique(self.points, axis=0, return_inverse=True)[1]
        size, dimension = 1 / np.sum(np.bincount(copies, self.weights) ** 2), self.points.shape[1]
        return np.full(dimension, size), np.full(dimension, np.nan)


class Sampler(Plugin):
    """Draws from prior times likelihood, with no starting point."""

    role: ClassVar[str] = "sampler"

    @abstractmethod
    def sample(
        self, prior: Prior, log_likelihood: LogLikelihood, rng: np.random.Generator
    ) -> Chains:
        """Sample the posterior. The same state of `rng` must give the same chains.

        Pass `log_likelihood` whole batches, and only points where the prior is not zero.
        Each draw must be, bit for bit, a point that it was given.
        """
