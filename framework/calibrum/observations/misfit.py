"""Measurements, and a noise model that is bound to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from pydantic import PositiveFloat

from calibrum.arrays import Array, Values
from calibrum.errors import InputError
from calibrum.loading.options import Options
from calibrum.numerics.noise_root import NoiseRoot


class Column(Options):
    """An option whose value is read, row by row, from the observation file."""

    column: str | int
    """A header name, or an index from 0."""


Scale: TypeAlias = PositiveFloat | str | Column | list[PositiveFloat]
"""A positive noise option: a number, a parameter's name, a column, or one number per row."""


@dataclass(frozen=True)
class Measurements:
    """One observation table, as a noise model or a reducer sees it."""

    values: Array
    """Shape (m,)."""
    along: Array | None = None
    """Coordinates, (m,) or (m, k)."""
    columns: Mapping[str | int, Array] = field(default_factory=dict)
    """The further columns (m,) that `Column` options asked for."""

    def scale(self, option: Scale, values: Values) -> Array:
        """The value of a `Scale` option, in a shape that broadcasts to (n, m)."""
        if isinstance(option, str):
            return np.asarray(values[option])[:, None]
        if isinstance(option, Column):
            return self.columns[option.column][None]
        if isinstance(option, list) and len(option) != len(self.values):
            raise InputError(f"{len(option)} noise values for {len(self.values)} observations")
        return np.atleast_2d(np.asarray(option, dtype=float))


class Misfit(ABC):
    """A noise model bound to m measurements.

    `predicted` is (n, m). `values` holds the noise parameters by name, each (n,).
    """

    @abstractmethod
    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        """The normalised log density of the measurements, (n,)."""

    @abstractmethod
    def whiten(self, predicted: Array, values: Values) -> Array:
        """Residuals (n, m) that are independent and standard normal if the model is right."""

    @abstractmethod
    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        """Measurements (n, m) that the predictions could have led to."""

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        """`log_likelihood` of `offset + weights @ basis`, as a function of weights (n, r).

        Emulators predict in this form. Override it where the cost can be made to depend on r
        and not on m.
        """
        return lambda weights, values: self.log_likelihood(offset + weights @ basis, values)

    def root(self, values: Values) -> NoiseRoot | None:
        """A square root of the errors' covariance, at values of shape (1,), for reducers.

        None stands for independent errors, whose sds the host reads off `whiten`.
        """
        return None

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array] | None:
        """The mean and sd (n, k) of the model's own error, given the residuals, if it has one.

        `at` holds k coordinates; by default those of the measurements.
        """
        return None
