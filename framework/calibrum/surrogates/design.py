"""The contract of a design, which chooses where the solver runs under the prior."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.evaluation.evaluator import Evaluator
from calibrum.loading.options import Plugin
from calibrum.priors.prior import Prior

Evaluate: TypeAlias = Evaluator
"""A design's evaluator. Its call divides each output by its own scale, so that all count alike."""


@dataclass(frozen=True)
class Layout:
    """The points of a design, and their structure."""

    points: Array
    """Shape (n, d)."""
    drawn: Array | None = None
    """Which points (n,) are equally weighted draws from the prior, if not all of them."""
    block: int = 1
    """Consecutive points belong together in blocks of this size, and are held out together."""
    details: Tree = field(default_factory=dict)
    """JSON values for the summary's `design` key."""


class Design(Plugin):
    """Chooses points. A plugin implements `points`, and `lay_out` if they have a structure."""

    role: ClassVar[str] = "design"
    representative: ClassVar[bool] = True
    """Whether it holds draws from the prior, so that statistics need no surrogate."""

    failures: Literal["unknown", "impossible"] = "unknown"
    """What a failed run means: nothing about the output there, or that the point is ruled out."""

    @abstractmethod
    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        """The points (n, d), or the first ones of an adaptive design.

        The same state of `rng` must give the same points. Runs are reused if a larger design
        starts with the points of a smaller one. Raise `InputError` if the prior does not suit.
        """

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        """All the points. Only an adaptive design calls `evaluate`; the host runs the rest."""
        return Layout(self.points(prior, rng))

    def implied_surrogate(self) -> Tree | None:
        """The table of the surrogate that it was made for, used if the study names none."""
        return None
