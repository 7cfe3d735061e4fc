"""The contract of a noise model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from pydantic import PositiveFloat

from calibrum.arrays import Array, Values
from calibrum.errors import InputError
from calibrum.loading.options import Options, Plugin
from calibrum.numerics.noise_root import NoiseRoot

if TYPE_CHECKING:
    from calibrum.observations.likelihood import Likelihood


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


class Noise(Plugin):
    """How measurements scatter about the model's output."""

    role: ClassVar[str] = "noise"

    @abstractmethod
    def bind(self, measurements: Measurements) -> Misfit:
        """Attach the data. Raise `InputError` if they do not suit this noise model."""

    def parameters(self) -> list[str]:
        """The parameters that belong to the likelihood; by default, those that a `Scale` names."""
        return [
            option
            for name, option in self
            if isinstance(option, str)
            and Column in getattr(type(self).model_fields[name].annotation, "__args__", ())
        ]

    def locations(self) -> list[str]:
        """Those of `parameters` that are not scales, and so may be negative."""
        return []

    def adapt(self, likelihood: "Likelihood") -> "Likelihood":
        """The study's likelihood, for a noise model that must change the whole of it.

        The result may take parameters out of the prior, to optimise rather than sample them.
        """
        return likelihood

    def columns(self) -> list[str | int]:
        """The columns to read from the observation file."""
        return [option.column for _, option in self if isinstance(option, Column)]

    @classmethod
    def as_table(cls, given: Any) -> Any:
        table = super().as_table(given)
        return {"kind": "gaussian", **table} if isinstance(table, Mapping) else table
