"""The contract of a prior for one parameter."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from calibrum.arrays import Array
from calibrum.loading.options import Plugin

_TAIL = 2.0**-53


class Marginal(Plugin):
    """A continuous distribution. Its three functions act on each element of an array.

    A vector parameter has `size` independent coordinates with that distribution, and `value`
    turns them into what the model receives.
    """

    role: ClassVar[str] = "prior"
    selector: ClassVar[str] = "prior"
    vector: ClassVar[bool] = False

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """The normalised log density; minus infinity outside the support."""

    @abstractmethod
    def cdf(self, x: Array) -> Array:
        """The probability of a value at or below x."""

    @abstractmethod
    def quantile(self, level: Array) -> Array:
        """The inverse of `cdf`. Levels 0 and 1 give the bounds."""

    @property
    def logarithmic(self) -> bool:
        """Whether the parameter is positive and best seen through its logarithm."""
        return False

    @property
    def size(self) -> int:
        """How many uncertain coordinates the parameter has."""
        return 1

    def value(self, coordinates: Array) -> Array:
        """What the model receives, (n,) or (n, k), for coordinates (n, size)."""
        return coordinates[:, 0]

    def coordinates(self, values: Array) -> Array:
        """The inverse of `value`, (n, size)."""
        return values.reshape(len(values), -1)[:, :1]

    def value_coordinates(self) -> Array | None:
        """Where the k values of a vector lie, (k,) or (k, dimensions), for plots of it."""
        return None

    def from_normal(self, score: Array) -> Array:
        """The quantile at a standard normal score. Override it to keep precision in a far tail."""
        from scipy.special import ndtr

        return self.quantile(np.clip(ndtr(score), _TAIL, 1 - _TAIL))

    def to_normal(self, x: Array) -> Array:
        """The inverse of `from_normal`."""
        from scipy.special import ndtri

        return ndtri(np.clip(self.cdf(x), _TAIL, 1 - _TAIL))
