"""The contract of a calibration strategy."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.loading.options import Plugin
from calibrum.observations.likelihood import Likelihood
from calibrum.observations.reducer import Reducer
from calibrum.posterior.sampler import Chains
from calibrum.priors.prior import Prior

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Problem:
    """An inverse problem, as arrays and one callable.

    A *point* has every uncertain coordinate (d). Its *inputs* (k) are those that the model
    receives; the rest belong to the likelihood and cost no solver runs.
    """

    prior: Prior
    inputs: Prior
    likelihood: Likelihood
    evaluate: Callable[[Array], Array]
    """Run the solver at inputs (n, k) and predict the observations (n, m). A failed row is NaN."""
    known: tuple[Array, Array] | None = None
    """Inputs and predictions of runs that are already paid for, failed ones included."""
    spent: int = 0
    """How many of the known runs count against the budget."""
    free_to_evaluate: bool = False
    """Whether `evaluate` calls a vectorised function, with no journal, rather than a solver."""
    progress: Callable[[str], None] = lambda message: None
    """Tell the user what is going on, in one line."""

    def inputs_of(self, points: Array) -> Array:
        """The inputs (n, k) of points (n, d)."""
        return points[:, [self.prior.names.index(name) for name in self.inputs.names]]


@dataclass(frozen=True)
class Posterior:
    """What a calibration found."""

    chains: Chains
    predict: Callable[[Array], Array]
    """Inputs (n, k) to predicted observations (n, m) where the posterior lies, for diagnostics.

    It is the surrogate when there is one, and `Problem.evaluate` otherwise.
    """
    exact: bool = False
    """Whether the chains target the posterior of the solver itself."""
    surrogate: "FittedSurrogate | None" = None
    """The surrogate of the predicted observations, to be saved with the result."""
    doubts: tuple[str, ...] = ()
    """Why the result cannot be trusted, and what to change. The host adds the chains' own."""
    details: Tree = field(default_factory=dict)
    """JSON values for the summary's `calibration` key."""
    arrays: Tree = field(default_factory=dict)
    """Arrays for `/calibration` in results.h5."""


class Calibration(Plugin):
    """Spends solver runs on a posterior."""

    role: ClassVar[str] = "calibration"
    samples_model: ClassVar[bool] = False
    """Whether it samples on the model itself, so that a vectorised one is not journalled."""

    failures: Literal["unknown", "impossible"] = "unknown"
    """What a failed run means: nothing about the posterior, or that the point is ruled out."""
    reducer: Reducer | None = None
    """Reduces all the observations together."""

    @abstractmethod
    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        """Find the posterior. The same problem and state of `rng` must ask for the same runs."""

    @classmethod
    def as_table(cls, given: Any) -> Any:
        table = super().as_table(given)
        if not isinstance(table, Mapping):
            return table
        return {"kind": "adaptive" if set(table) - _DIRECT_KEYS else "direct", **table}


# Any other key, a misspelt `budget` too, gets its error message from the adaptive calibration.
_DIRECT_KEYS = {"sampler", "failures", "reducer"}
