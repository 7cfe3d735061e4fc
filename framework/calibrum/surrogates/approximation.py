"""Learn outputs through an optional reducer, and map predictions back to those outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array
from calibrum.errors import CalibrumError, InputError
from calibrum.numerics.ensemble import Ensemble, Expansion
from calibrum.observations.reducer import Reduction, Snapshots
from calibrum.priors.prior import Prior
from calibrum.surrogates.input_checks import as_points, as_runs
from calibrum.surrogates.predictor import Predictor

_MOST_VALUES = 250_000_000
"""Predictions that are held whole may take 2 GB."""


@dataclass(frozen=True, eq=False, repr=False)
class Approximation:
    """The part of a `FittedSurrogate` that predicts. It knows nothing of its error."""

    surrogate: Any
    """The `Surrogate` that learnt it. That class imports this one, so it is not named here."""
    prior: Prior
    predictor: Predictor
    reduction: Reduction | None = None
    training: tuple[Array, Array] | None = None
    """The points (n, d) and outputs (n, m) that it was fitted to."""
    block: int = 1
    """Consecutive runs are held out together in blocks of this size."""
    drawn: Array | None = None
    """Which runs (n,) stand for the prior when the error is measured, if not all of them."""

    @classmethod
    def fit(cls, surrogate: Any, prior: Prior, x: ArrayLike, y: ArrayLike) -> Self:
        """Check the runs, reduce the outputs if asked to, and learn them."""
        x, y = as_runs(prior, x, y)
        if surrogate.reducer and not surrogate.reducible:
            raise InputError("this surrogate takes no reducer")
        reduction = surrogate.reducer.fit(Snapshots(y, x)) if surrogate.reducer else None
        if reduction and type(reduction).expand is Reduction.expand:
            raise InputError("a surrogate's reducer must map back to the outputs, as 'eof' does")
        target = reduction.reduce(y) if reduction else y
        predictor = surrogate.learn(prior, x, target)
        _check_shape(surrogate, predictor, x, target.shape[1])
        return cls(surrogate, prior, predictor, reduction, (x, y))

    def predict(self, points: ArrayLike) -> Array:
        """Outputs (k, m) at points (k, d)."""
        learnt = self.predictor.predict(as_points(self.prior, points))
        return self.reduction.expand(learnt) if self.reduction else learnt

    def ensemble(self, points: Array) -> Ensemble:
        """`predict`, in a form that stays small for a large field."""
        if self._linear:
            return Ensemble(self.predictor.predict(points), *self._linear)
        spectrum = None if self.reduction else self.predictor.spectrum()
        if spectrum and spectrum.terms and len(spectrum.coefficients) < self.size:
            mean, others = spectrum.coefficients[0], spectrum.coefficients[1:]
            return Ensemble(spectrum.terms(points)[:, 1:], others, mean)
        if len(points) * self.size > _MOST_VALUES:
            raise InputError(
                f"{len(points):,} predictions of {self.size:,} values exceed the limit of "
                f'{_MOST_VALUES:,}; lower `samples`, or give the surrogate `reducer = "eof"`'
            )
        return Ensemble(self.predict(points))

    def expansion(self) -> Expansion | None:
        """The predictor's `Spectrum` in terms of the outputs, if it has one."""
        spectrum = self.predictor.spectrum()
        if not spectrum or not self.linear:
            return None
        basis, offset = self._linear or (None, 0.0)
        mean = Ensemble(spectrum.coefficients[:1], basis, offset).values()[0]
        degrees = None if spectrum.degrees is None else spectrum.degrees[1:]
        return Expansion(mean, Ensemble(spectrum.coefficients[1:], basis), degrees)

    @cached_property
    def size(self) -> int:
        """The number of outputs, m."""
        return self.predict(self.prior.quantiles([0.5])).shape[1]

    @property
    def linear(self) -> bool:
        """Whether the outputs are an affine function of what the predictor gives."""
        return not self.reduction or self._linear is not None

    def outputs_of(self, learnt: Array) -> Ensemble:
        """The outputs that values (k, r) of the predictor stand for."""
        if self._linear:
            return Ensemble(learnt, *self._linear)
        return Ensemble(self.reduction.expand(learnt) if self.reduction else learnt)

    @cached_property
    def _linear(self) -> tuple[Array, Array] | None:
        """The basis (r, m) and offset (m,) of a reduction that maps back linearly."""
        if not self.reduction:
            return None
        learnt = self.predictor.predict(self.prior.sample(4, np.random.default_rng(0)))
        step = np.abs(learnt).max() or 1.0
        offset = self.reduction.expand(np.zeros_like(learnt[:1]))[0]
        basis = (self.reduction.expand(step * np.eye(learnt.shape[1])) - offset) / step
        expected = self.reduction.expand(learnt)
        gap = np.abs(offset + learnt @ basis - expected).max()
        return (basis, offset) if gap <= 1e-11 * np.abs(expected).max() else None


def _check_shape(surrogate: object, predictor: object, x: Array, size: int) -> None:
    """A plugin's predictions of another shape would be broadcast in silence."""
    # The number of points differs from `size`, so that a transposed result shows.
    some = np.repeat(x[:1], 3 if size == 2 else 2, axis=0)
    found = np.shape(predictor.predict(some)) if isinstance(predictor, Predictor) else predictor
    if found != (len(some), size):
        raise CalibrumError(
            f"{type(surrogate).__name__}.learn must return a Predictor whose `predict` gives shape "
            f"{(len(some), size)} for {len(some)} points, found {found!r:.80}"
        )
