"""A Hermite expansion that is fitted where a posterior lies (Lucor & Le Maître 2018)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from calibrum import Array, FittedSurrogate, InputError, Likelihood, Predictor, Prior, Tree
from calibrum_plugins.numerics.chaos import Chaos, variables_of
from calibrum_plugins.numerics.index_sets import hyperbolic_cross
from calibrum_plugins.numerics.lasso import weighted_lasso, weighted_least_squares
from calibrum_plugins.surrogates.pce import PolynomialChaos

_MOST_SEPARATE_OUTPUTS = 200
"""Each output has a lasso of its own up to this many; beyond, their principal directions do."""
_MARGIN = 1.5
"""The polynomial is used this far beyond its runs, in units of their half-range."""


@dataclass(frozen=True)
class PosteriorChaos(Predictor):
    """Hermite polynomials of the inputs, each centred and scaled by its posterior mean and sd.

    Far from its runs a polynomial turns back and fits the data again, by accident. So beyond
    `box` only the linear terms go on changing. What is saved is the plain polynomial.
    """

    chaos: Chaos
    order: int
    box: Array
    """The lowest and highest values (2, k) of the Hermite variables."""

    @classmethod
    def fit(
        cls,
        frame: Prior,
        runs: tuple[Array, Array],
        trust: Array,
        highest_order: int,
        penalty: float,
    ) -> "PosteriorChaos":
        """Fit inputs (n, k) and outputs (n, m) with the highest order that has 2 runs a term."""
        inputs, outputs = runs
        order, indices = _affordable(frame.dimension, highest_order, len(inputs) // 2)
        variables = variables_of(frame)
        t = variables.standardise(inputs)
        terms, weights = variables.basis(indices).values(t), trust / trust.sum()
        if outputs.shape[1] <= _MOST_SEPARATE_OUTPUTS:
            coefficients = _regress(terms, outputs, weights, penalty)
        else:
            coefficients = _regress_principal(terms, outputs, weights, penalty)
        margin = _MARGIN * np.ptp(t, axis=0) / 2
        box = np.array([t.min(axis=0) - margin, t.max(axis=0) + margin])
        return cls(Chaos.of(frame, indices, coefficients), order, box)

    @property
    def surrogate(self) -> FittedSurrogate:
        """The map from inputs (n, k) to predicted observations (n, m)."""
        return FittedSurrogate(PolynomialChaos(), self.chaos.variables.prior, self)

    def predict(self, points: Array) -> Array:
        return self._terms(points) @ self.chaos.coefficients

    def state(self) -> Tree:
        return self.chaos.state()

    def log_likelihood(self, likelihood: Likelihood) -> Callable[[Array, Array], Array]:
        """The log-likelihood of `predict`, given inputs and the points that hold them."""
        constant, others = self.chaos.coefficients[0], self.chaos.coefficients[1:]
        of_terms = likelihood.on_basis(constant, others)
        return lambda inputs, points: of_terms(self._terms(inputs)[:, 1:], points)

    def _terms(self, inputs: Array) -> Array:
        t = self.chaos.variables.standardise(inputs)
        terms = self.chaos.basis.values(np.clip(t, *self.box))
        # The terms are sorted by degree, and the first Hermite polynomial is its variable.
        linear = slice(1, t.shape[1] + 1)
        terms[:, linear] = t[:, self.chaos.basis.indices[linear].argmax(axis=1)]
        return terms


def _affordable(dimension: int, highest: int, terms: int) -> tuple[int, Array]:
    """The highest order, and its hyperbolic cross, with at most this many terms; or order 1."""
    for order in range(highest, 1, -1):
        with suppress(InputError):
            return order, hyperbolic_cross(dimension, order, limit=terms)
    return 1, hyperbolic_cross(dimension, 1)


def _regress(terms: Array, outputs: Array, weights: Array, penalty: float) -> Array:
    """The lasso, with a penalty for each output that follows its least-squares residual."""
    plain = weighted_least_squares(terms, outputs, weights)
    if not penalty:
        return plain
    residual = np.sqrt(weights @ (outputs - terms @ plain) ** 2)
    return weighted_lasso(terms, outputs, weights, penalty * residual / np.sqrt(len(terms)))


def _regress_principal(terms: Array, outputs: Array, weights: Array, penalty: float) -> Array:
    """`_regress` along the principal directions of many outputs, of which there are few."""
    mean, sd = weights @ outputs, outputs.std(axis=0)
    sd[sd == 0] = 1
    scores, sizes, directions = np.linalg.svd((outputs - mean) / sd, full_matrices=False)
    kept = sizes >= 1e-10 * sizes[0]
    coefficients = _regress(terms, (scores * sizes)[:, kept], weights, penalty)
    coefficients = coefficients @ directions[kept] * sd
    coefficients[0] += mean
    return coefficients
