"""Polynomial chaos: the orthonormal polynomials of any prior, and expansions in them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from calibrum import Array, Marginal, Predictor, Prior, Tree
from calibrum.contracts.surrogate import Spectrum
from calibrum_plugins.numerics.polynomials import Basis, Family

# The trapezoidal rule in the normal score converges fast for any smooth marginal.
SCORES = np.linspace(-16, 16, 2049)
_WEIGHTS = np.exp(-0.5 * SCORES**2) / np.exp(-0.5 * SCORES**2).sum()
_HEAVY_TAIL = 100


class Axis:
    """One input as the standardised variable of its polynomials.

    That is the input itself, or its logarithm under a log prior. Where a tail is too heavy for
    polynomials to have a variance, it is the input's normal score.
    """

    def __init__(self, marginal: Marginal) -> None:
        self.marginal = marginal
        self._scored, self._centre, self._spread = False, 0.0, 1.0
        with np.errstate(all="ignore"):
            raw = self.standardise(marginal.from_normal(SCORES))
        low, centre, high = np.interp([-1, 0, 1], SCORES, raw)
        reach = np.abs(raw[np.abs(SCORES) <= 8] - centre).max()
        if np.isfinite(raw).all() and reach < _HEAVY_TAIL * (high - low):
            self._centre = _WEIGHTS @ raw
            self._spread = np.sqrt(_WEIGHTS @ (raw - self._centre) ** 2)
        else:
            self._scored, raw = True, SCORES
        self.nodes = (raw - self._centre) / self._spread
        """The variable at each of `SCORES`."""
        self.family = Family.of_measure(self.nodes, _WEIGHTS)

    def standardise(self, x: Array) -> Array:
        """The variable at values of the input."""
        if self._scored:
            return self.marginal.to_normal(x)
        return ((np.log(x) if self.marginal.logarithmic else x) - self._centre) / self._spread


class Variables:
    """The inputs of a prior as the variables of its chaos. `variables_of` caches them."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.axes: list[Axis] = []
        for marginal in prior.axes:
            last = self.axes[-1] if self.axes else None
            same = last and (
                last.marginal is marginal or (not marginal.vector and last.marginal == marginal)
            )
            self.axes.append(last if last and same else Axis(marginal))

    def standardise(self, points: Array) -> Array:
        """The variables (n, d) at points (n, d)."""
        return np.array([a.standardise(x) for a, x in zip(self.axes, points.T, strict=True)]).T

    def basis(self, indices: Array) -> Basis:
        """The terms with these degrees (p, d). They are orthonormal if inputs are independent."""
        return Basis(indices, [axis.family for axis in self.axes])


variables_of = lru_cache(maxsize=16)(Variables)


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
        cls, prior: Prior, indices: Array, coefficients: Array, unseen: Array | None = None
    ) -> "Chaos":
        """The expansion in a prior's own polynomials, with degrees `indices` (p, d)."""
        variables = variables_of(prior)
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
        )

    def held_out(self) -> Array | None:
        return self.unseen

    def details(self) -> Tree:
        return {"terms": len(self.basis), "degree": int(self.basis.indices.sum(axis=1).max())}

    def state(self) -> Tree:
        return {"indices": self.basis.indices, "coefficients": self.coefficients}
