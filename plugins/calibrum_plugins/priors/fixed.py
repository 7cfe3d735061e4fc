"""A parameter that is held at one value."""

import numpy as np
from pydantic import Field

from calibrum import Array, Marginal


class Fixed(Marginal):
    """A known value, which the model or the noise receives like any other parameter.

    A bare number in `[parameters]` means the same.
    """

    at: int | float = Field(alias="value")
    """The value. A whole number reaches the model as an integer."""

    @property
    def size(self) -> int:
        return 0

    def value(self, coordinates: Array) -> Array:
        return np.full(len(coordinates), self.at)

    def coordinates(self, values: Array) -> Array:
        return np.empty((len(values), 0))

    def log_density(self, x: Array) -> Array:
        return np.where(x == self.at, 0.0, -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.where(x >= self.at, 1.0, 0.0)

    def quantile(self, level: Array) -> Array:
        return np.full_like(level, self.at)
