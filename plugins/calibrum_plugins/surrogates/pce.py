"""Polynomial chaos expansions."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from calibrum import Array, Design, InputError, Prior, Surrogate, Tree
from calibrum_plugins.numerics import index_sets, sparse_chaos
from calibrum_plugins.numerics.chaos import Chaos, Variables, balance, has_tail, variables_of
from calibrum_plugins.numerics.lasso import weighted_least_squares
from calibrum_plugins.numerics.polynomials import MAX_DEGREE
from calibrum_plugins.numerics.smolyak import expand_on_grid, require_grid

_MOST_SEPARATE_OUTPUTS = 8
_ROUNDS = 10


class PolynomialChaos(Surrogate):
    """A sum of polynomials that are orthonormal under the prior. Best for smooth models."""

    degree: int | None = Field(default=None, ge=0, le=MAX_DEGREE)
    """The highest total degree. By default the runs decide it, input by input."""
    q: float = Field(default=1.0, gt=0, le=1)
    """Keep terms with sum(alpha^q) <= degree^q. Below 1 this thins out interactions."""
    method: Literal["sparse", "least-squares", "projection"] = "sparse"
    """Select the terms that matter, fit all those of `degree`, or integrate on a sparse grid."""
    shared: bool | None = None
    """Select one basis for all outputs, which is faster. By default, if reduced or more than 8."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.degree is None and (self.method == "least-squares" or self.q < 1):
            raise InputError("`degree` is needed with `q`, or with method = 'least-squares'")
        return self

    def check(self, prior: Prior, design: Design) -> None:
        if self.method == "projection":
            require_grid(prior, design)
        elif self.degree is not None:
            self._whole_basis(prior, len(design.points(prior, np.random.default_rng(0))))

    def learn(self, prior: Prior, x: Array, y: Array) -> Chaos:
        if self.method == "projection":
            return expand_on_grid(prior, x, y, self._allows, projection=True)
        variables = variables_of(prior)
        if self.method == "least-squares":
            whole = self._whole_basis(prior, len(x))
            terms = variables.basis(whole).values(variables.standardise(x))
            return Chaos.of(prior, whole, weighted_least_squares(terms, y, np.ones(len(y))))
        fits = [self._select(variables, x, y)]
        if self.degree is None and any(map(has_tail, prior.axes)):
            fits.append(self._select(variables_of(prior, True), x, y))
        return min(fits, key=lambda fit: fit[1])[0]

    def restore(self, prior: Prior, state: Tree) -> Chaos:
        return Chaos.of(prior, **state)

    def _select(self, variables: Variables, x: Array, y: Array) -> tuple[Chaos, float]:
        """A sparse expansion, and the mean logarithm of its estimated squared errors."""
        prior, t = variables.prior, variables.standardise(x)
        whole = None if self.degree is None else self._whole_basis(prior, len(x))
        if whole is not None and len(whole) * len(x) <= sparse_chaos.MOST_VALUES:
            first, rounds = whole, 2 if len(whole) > len(x) else 1
        else:
            first, rounds = sparse_chaos.opening(prior.dimension, len(x)), _ROUNDS
            first = first[self._allows(first)]
        weights = np.ones(y.shape[1]) if self.reducer else balance(y)
        by_default = self.reducer is not None or y.shape[1] > _MOST_SEPARATE_OUTPUTS
        shared = by_default if self.shared is None else self.shared
        groups = [slice(None)] if shared else [slice(j, j + 1) for j in range(y.shape[1])]
        chosen, parts, scores = zip(
            *(
                sparse_chaos.search(variables, t, y[:, g], weights[g], first, self._allows, rounds)
                for g in groups
            ),
            strict=True,
        )
        indices, position = index_sets.distinct(np.vstack(chosen))
        coefficients = np.zeros((len(indices), y.shape[1]))
        for group, part in zip(groups, parts, strict=True):
            coefficients[position[: len(part)], group], position = part, position[len(part) :]
        return Chaos(variables, variables.basis(indices), coefficients), float(np.mean(scores))

    def _allows(self, indices: Array) -> Array:
        if self.degree is None:
            return np.ones(len(indices), dtype=bool)
        costs = np.arange(MAX_DEGREE + 1.0) ** self.q
        return costs[indices].sum(axis=1) <= self.degree**self.q + 1e-9

    def _whole_basis(self, prior: Prior, runs: int) -> Array:
        assert self.degree is not None
        try:
            indices = index_sets.hyperbolic(prior.dimension, self.degree, self.q)
        except InputError as error:
            raise InputError(f"{error}; lower `degree` or `q`, or leave `degree` out") from None
        if self.method == "least-squares" and len(indices) > runs:
            raise InputError(
                f"least squares on {len(indices)} terms needs more runs than that, found {runs}; "
                "lower `degree`, or use method = 'sparse'"
            )
        return indices
