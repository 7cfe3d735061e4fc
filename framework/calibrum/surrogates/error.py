"""The error of a surrogate on runs that it has not seen."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.numerics.ensemble import Ensemble, varies
from calibrum.observations.reducer import Reducer, Reduction, Snapshots

_FEWEST_UNSEEN = 5
_FEW_VALUES = 12
_MOST_QUANTITIES = 100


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
        if len(moving) <= _FEW_VALUES:
            return self.pointwise.max()
        if len(moving) > _MOST_QUANTITIES or not moving.any():
            return self.total
        usual = np.quantile(self.variance[moving], 0.75, method="lower")
        levelled = np.average(self.pointwise**2, weights=np.minimum(self.variance, usual))
        return max(self.total, np.sqrt(levelled))

    def _relative(self, squared: Array) -> float:
        if np.isinf(squared).any():
            return np.inf
        return float(np.sqrt(squared.sum() / self.variance.sum())) if self.variance.any() else 0.0


def fold_of_each(x: Array, block: int) -> Array:
    """The fold (n,) in which each run is held out. Repeats of a point, or a block, share one."""
    if block > 1:
        group = np.arange(len(x)) // block
    else:
        rounded = np.round((x - x[0]) / np.maximum(np.ptp(x, axis=0), 1e-300), 7)
        group = np.unique(rounded, axis=0, return_inverse=True)[1].ravel()
    order = np.random.default_rng(0).permutation(group.max() + 1)
    return order[group] % (5 if len(x) >= 200 else 10)


def mean_square(residuals: Ensemble, weights: Array) -> Array:
    """The weighted mean square (m,) of residuals, with no offset. Weights sum to 1."""
    if len(residuals) < _FEWEST_UNSEEN:
        return np.full(residuals.size, np.inf)
    scaled = np.sqrt(weights)[:, None] * residuals.factors
    return np.nan_to_num(
        Ensemble(scaled, residuals.basis).sum_of_squares(), nan=np.inf, posinf=np.inf
    )


def variance_of(y: Array, weights: Array) -> Array:
    """The weighted variance (m,) of runs y (n, m), without a copy of a large field."""
    share = weights / weights.sum()
    variance = np.empty(y.shape[1])
    for start in range(0, y.shape[1], 256):
        part = y[:, start : start + 256] - y[0, start : start + 256]
        part -= share @ part
        variance[start : start + 256] = share @ np.square(part, out=part)
    return np.where(varies(y[0], variance), variance, 0)


def truncation_error(
    reducer: Reducer, reduction: Reduction, x: Array, y: Array, folds: Array
) -> Array:
    """The mean square (m,) of what a reducer loses of runs that it was not fitted to.

    A reduction may offer `held_out_loss(y, folds)`, which returns this, or None, without refits.
    """
    if len(y) < _FEWEST_UNSEEN or not folds.any():
        return np.full(y.shape[1], np.inf)
    shortcut = getattr(reduction, "held_out_loss", None)
    if shortcut and (lost := shortcut(y, folds)) is not None:
        return lost
    lost = np.zeros(y.shape[1])
    for unseen in (folds == fold for fold in np.unique(folds)):
        refitted = reducer.fit(Snapshots(y[~unseen], x[~unseen]))
        lost += Ensemble(y[unseen] - refitted.expand(refitted.reduce(y[unseen]))).sum_of_squares()
    return lost / len(y)
