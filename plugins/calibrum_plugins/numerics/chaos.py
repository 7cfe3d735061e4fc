"""Polynomial chaos: the orthonormal polynomials of any prior, and expansions in them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from calibrum import Array, Marginal, Predictor, Prior, Spectrum, Tree, usual_spread, varies
from calibrum_plugins.numerics.polynomials import Basis, Family

# The trapezoidal rule in the normal score converges fast for any smooth marginal.
SCORES = np.linspace(-16, 16, 2049)
WEIGHTS = np.exp(-0.5 * SCORES**2) / np.exp(-0.5 * SCORES**2).sum()
_HEAVY_TAIL = 100
"""A tail is heavy if 8 sds each way span this many times what 1 sd each way does."""


class Variable:
    """One input as the standardised variable of its polynomials.

    That is the input's logarithm, under a log prior that this makes nearly symmetric. Otherwise
    it is the input itself, or its normal score if a tail is too heavy for polynomials. `bounded`
    squeezes an input that has a tail into an interval, on which no polynomial can run away.
    """

    def __init__(self, marginal: Marginal, bounded: bool = False) -> None:
        self.marginal = marginal
        self._straighten: Callable[[Array], Array]
        with np.errstate(all="ignore"):
            x = marginal.from_normal(SCORES)
            if bounded and has_tail(marginal):
                self._straighten, raw = self._squeezed, np.tanh(SCORES / 2)
            elif marginal.logarithmic and _near_normal(np.log(x)):
                self._straighten, raw = np.log, np.log(x)
            elif _light_tailed(x):
                self._straighten, raw = np.asarray, x
            else:
                self._straighten, raw = marginal.to_normal, SCORES
        self._centre = WEIGHTS @ raw
        self._spread = np.sqrt(WEIGHTS @ (raw - self._centre) ** 2)
        self.nodes = (raw - self._centre) / self._spread
        """The variable at each of `SCORES`."""
        self.family = Family.of_measure(self.nodes, WEIGHTS)

    def standardise(self, x: Array) -> Array:
        """The variable at values of the input."""
        return (self._straighten(x) - self._centre) / self._spread

    def _squeezed(self, x: Array) -> Array:
        return np.tanh(self.marginal.to_normal(x) / 2)


def has_tail(marginal: Marginal) -> bool:
    """Whether an input can lie far beyond all of a thousand runs."""
    with np.errstate(all="ignore"):
        x = marginal.from_normal(np.array([-6.0, -3.0, 3.0, 6.0]))
        x = np.log(x) if marginal.logarithmic else x
    return not x[3] - x[0] < 1.2 * (x[2] - x[1])


def _near_normal(values: Array) -> bool:
    centred = values - WEIGHTS @ values
    skewness = WEIGHTS @ centred**3 / (WEIGHTS @ centred**2) ** 1.5
    return abs(skewness) < 1 and _light_tailed(values)


def _light_tailed(values: Array) -> bool:
    lowest, low, high, highest = np.interp([-8, -1, 1, 8], SCORES, values)
    return bool(np.isfinite(values).all() and highest - lowest < _HEAVY_TAIL * (high - low))


class Variables:
    """The inputs of a prior as the variables of its chaos. `variables_of` caches them."""

    def __init__(self, prior: Prior, bounded: bool = False) -> None:
        self.prior, self.bounded = prior, bounded
        self.axes: list[Variable] = []
        for marginal, columns in prior.groups:
            self.axes += [Variable(marginal, bounded)] * (columns.stop - columns.start)

    def standardise(self, points: Array) -> Array:
        """The variables (n, d) at points (n, d)."""
        return np.array([a.standardise(x) for a, x in zip(self.axes, points.T, strict=True)]).T

    def basis(self, indices: Array) -> Basis:
        """The terms with these degrees (p, d). They are orthonormal if inputs are independent."""
        return Basis(indices, [axis.family for axis in self.axes])


variables_of = lru_cache(maxsize=16)(Variables)


def balance(y: Array) -> Array:
    """Weights (m,) that let outputs y (n, m) in any units share a fit.

    The largest are scaled down to the upper quartile of the spreads. The smallest are not scaled
    up, since they may be noise.
    """
    spread = y.std(axis=0)
    moving = varies(y[0], spread**2)
    if not moving.any():
        return np.zeros_like(spread)
    return np.where(moving, 1 / np.maximum(spread, usual_spread(spread[moving])), 0)


@dataclass(frozen=True)
class Chaos(Predictor):
    """A polynomial expansion with coefficients (p, m), the constant first."""

    variables: Variables
    basis: Basis
    coefficients: Array
    unseen: Array | None = None
    """What `held_out` gives."""

    @classmethod
    def of(
        cls,
        prior: Prior,
        indices: Array,
        coefficients: Array,
        unseen: Array | None = None,
        bounded: bool = False,
    ) -> "Chaos":
        """The expansion in a prior's own polynomials, with degrees `indices` (p, d)."""
        variables = variables_of(prior, True) if bounded else variables_of(prior)
        return cls(variables, variables.basis(indices), coefficients, unseen)

    def predict(self, points: Array) -> Array:
        return self.basis.combine(self.variables.standardise(points), self.coefficients)

    def spectrum(self) -> Spectrum | None:
        if not self.variables.prior.independent:
            return None
        return Spectrum(
            self.coefficients,
            self.basis.indices,
            lambda points: self.basis.values(self.variables.standardise(points)),
            "bounded" if self.variables.bounded else "",
        )

    def held_out(self) -> Array | None:
        return self.unseen

    def details(self) -> Tree:
        return {"terms": len(self.basis), "degree": int(self.basis.indices.sum(axis=1).max())}

    def state(self) -> Tree:
        state = {"indices": self.basis.indices, "coefficients": self.coefficients}
        return {**state, "bounded": True} if self.variables.bounded else state
