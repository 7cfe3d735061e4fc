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
