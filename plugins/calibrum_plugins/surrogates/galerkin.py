"""Intrusive stochastic Galerkin projection of a linear system (Ghanem and Spanos 1991)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from calibrum import (
    Array,
    Design,
    FittedSurrogate,
    InputError,
    Prior,
    Surrogate,
    Tree,
    load_function,
    resolve_path,
)
from calibrum_plugins.numerics.affine_system import AffineSystem
from calibrum_plugins.numerics.chaos import Chaos
from calibrum_plugins.numerics.index_sets import total_degree
from calibrum_plugins.numerics.polynomials import MAX_DEGREE

_MOST_UNKNOWNS = 30_000_000


class Galerkin(Surrogate):
    """Solves (A + sum x_k A_k) u = b + sum x_k b_k for the chaos of u, in one coupled system.

    It learns nothing from runs, so every run of the design serves to measure its error.
    """

    reducible: ClassVar[bool] = False

    system: str | Callable[[], Mapping[str, Any]]
    """A function, as `"model.py:system"`, that returns `matrix` and `rhs`. It may add
    `matrix_terms` and `rhs_terms` by parameter, and `observe`, a matrix from u to the output."""
    degree: int = Field(default=3, ge=1, le=MAX_DEGREE)
    """The highest total degree."""

    @field_validator("system")
    @classmethod
    def _located(cls, system: Any, info: ValidationInfo) -> Any:
        # A `StudyFunction` would require the file, and a saved expansion must load without it.
        return str(resolve_path(system, info)) if isinstance(system, str) else system

    def solve(self, prior: Prior) -> FittedSurrogate:
        """The expansion, with no runs and so with no measured error."""
        return FittedSurrogate(self, prior, self._expand(prior))

    def check(self, prior: Prior, design: Design) -> None:
        self._prepare(prior)

    def learn(self, prior: Prior, x: Array, y: Array) -> Chaos:
        chaos = self._expand(prior)
        if (size := chaos.coefficients.shape[1]) != y.shape[1]:
            raise InputError(
                f"the Galerkin system gives {size} values and this output has {y.shape[1]}; mend "
                "its `observe`, or name the right output in each analysis's `outputs`"
            )
        return replace(chaos, unseen=chaos.predict(x))

    def restore(self, prior: Prior, state: Tree) -> Chaos:
        return Chaos.of(prior, **state)

    def _expand(self, prior: Prior) -> Chaos:
        system, indices = self._prepare(prior)
        return Chaos.of(prior, indices, system.project(indices))

    def _prepare(self, prior: Prior) -> tuple[AffineSystem, Array]:
        if not prior.independent:
            raise InputError("stochastic Galerkin needs independent inputs")
        if isinstance(self.system, str) and ":" not in self.system:
            raise InputError(f"system: expected 'file.py:function', found '{self.system}'")
        indices = total_degree(prior.dimension, self.degree)
        system = AffineSystem(prior, load_function(self.system)())
        if len(indices) * system.size > _MOST_UNKNOWNS:
            raise InputError(
                f"{len(indices):,} terms of {system.size:,} unknowns each exceed the limit of "
                f"{_MOST_UNKNOWNS:,}; lower `degree`"
            )
        system.require_positive_definite()
        return system, indices
