"""The error of a surrogate on runs that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.contracts.reducer import Reducer, Reduction, Snapshots
from calibrum.ensemble import Ensemble, varies
from calibrum.errors import InputError

_FEWEST_UNSEEN = 5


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

    def summary(self) -> Tree:
        """The three figures by name."""
        return {"total": self.total, "surrogate": self.surrogate, "truncation": self.truncation}

    def __float__(self) -> float:
        return self.total

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3g}" for name, value in self.summary().items())
        return f"SurrogateError({figures})"

    def _relative(self, squared: Array) -> float:
        if np.isinf(squared).any():
            return np.inf
        return float(np.sqrt(squared.sum() / self.variance.sum())) if self.variance.any() else 0.0


def fold_of_each(x: Array, block: int) -> Array:
    """The fold (n,) in which each run is held out. Repeats of a point, or a block, share one."""
    if block > 1:
        group = np.arange(len(x)) // block
    else:
        group = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    order = np.random.default_rng(0).permutation(group.max() + 1)
    return order[group] % (5 if len(x) >= 200 else 10)


def cross_validate(predict: Callable[[Array], Array], folds: Array, size: int) -> Array:
    """Predictions (n, size) from `predict(unseen)`, which learns from all the other runs."""
    predicted = np.full((len(folds), size), np.nan)
    if not folds.any():
        return predicted
    for fold in np.unique(folds):
        try:
            predicted[folds == fold] = predict(folds == fold)
        except InputError:
            # The runs are only just enough for this surrogate, so its error cannot be measured.
            return np.full_like(predicted, np.nan)
    return predicted


def mean_square(residuals: Ensemble, weights: Array) -> Array:
    """The weighted mean square (m,) of residuals, with no offset."""
    if len(residuals) < _FEWEST_UNSEEN:
        return np.full(residuals.size, np.inf)
    scaled = np.sqrt(weights / weights.sum())[:, None] * residuals.factors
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
