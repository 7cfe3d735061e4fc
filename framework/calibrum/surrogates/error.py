"""The error of a surrogate on runs that it has not seen."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.evaluation.checks import Limits
from calibrum.numerics.ensemble import usual_spread

_MOST_QUANTITIES = 100
"""A longer output is taken to be one field, with all its values in the same units."""


@dataclass(frozen=True)
class SurrogateError:
    """Mean squared errors (m,) on unseen runs. They are infinite if too few runs could be spared.

    The properties are root mean squares over all m values, as a share of the output's sd.
    """

    learning: Array
    """The error of the surrogate itself."""
    discarded: Array
    """The error of the reducer: what even a perfect surrogate would miss."""
    variance: Array
    """The variance of the runs; zero where it is round-off."""
    margin: float = 1.0
    """The factor from an error to its upper 95% bound. It is largest when one run dominates."""

    @property
    def total(self) -> float:
        """Both errors together."""
        return self._relative(self.learning + self.discarded)

    @property
    def surrogate(self) -> float:
        """The part that more runs, or a better surrogate, would lower."""
        return self._relative(self.learning)

    @property
    def truncation(self) -> float:
        """The part that more modes would lower."""
        return self._relative(self.discarded)

    @property
    def pointwise(self) -> Array:
        """The total error of each value (m,) as a share of its own sd; zero for a constant."""
        squared = self.learning + self.discarded
        moving = self.variance > 0
        return np.sqrt(np.divide(squared, self.variance, np.zeros_like(squared), where=moving))

    def doubt(self, limit: float, coordinates: bool = False) -> str | None:
        """Why the error cannot be taken to be within `limit`, if it cannot."""
        if np.isinf(self.total):
            return "cannot be checked, since too few runs could be held out; add runs"
        worst = self.total if coordinates else self._of_quantities()
        if worst * self.margin <= limit:
            return None
        size = f"{worst:.1%} of the output's sd on runs that it had not seen"
        if worst <= limit:
            size += f", and on further ones it may err by {worst * self.margin:.1%}"
        remedy = "add runs or try another kind of surrogate"
        if self.truncation > self.surrogate:
            remedy = "most of that is truncation, so keep more modes or add runs"
        return f"errs by {size}, above max_error ({limit:.1%}); {remedy}"

    def summary(self) -> Tree:
        """The three figures by name."""
        return {"total": self.total, "surrogate": self.surrogate, "truncation": self.truncation}

    def __float__(self) -> float:
        return self.total

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3g}" for name, value in self.summary().items())
        return f"SurrogateError({figures})"

    def _of_quantities(self) -> float:
        """The error of values that may be in different units, so that none hides the others."""
        moving = self.variance > 0
        if len(moving) <= Limits.SEPARATE_VALUES:
            return self.pointwise.max()
        if len(moving) > _MOST_QUANTITIES or not moving.any():
            return self.total
        usual = usual_spread(self.variance[moving])
        levelled = np.average(self.pointwise**2, weights=np.minimum(self.variance, usual))
        return max(self.total, np.sqrt(levelled))

    def _relative(self, squared: Array) -> float:
        if np.isinf(squared).any():
            return np.inf
        return float(np.sqrt(squared.sum() / self.variance.sum())) if self.variance.any() else 0.0
