"""Priors that are flat between two bounds, in the value or in its logarithm."""

from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from calibrum import Array, InputError, Marginal


class Uniform(Marginal):
    """Every value between two bounds is equally likely."""

    low: float
    """The lower bound."""
    high: float
    """The upper bound."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.high:
            raise InputError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self

    def log_density(self, x: Array) -> Array:
        return np.where((x >= self.low) & (x <= self.high), -np.log(self.high - self.low), -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)

    def quantile(self, level: Array) -> Array:
        return np.minimum(self.low + level * (self.high - self.low), self.high)


class LogUniform(Uniform):
    """Every order of magnitude between two bounds is equally likely.

    With wide bounds this is Jeffreys' prior for a scale.
    """

    low: PositiveFloat
    """The lower bound, as a value and not its logarithm."""
    high: PositiveFloat
    """The upper bound."""

    @property
    def logarithmic(self) -> bool:
        return True

    def log_density(self, x: Array) -> Array:
        inside = np.clip(x, self.low, self.high)
        return np.where(inside == x, -np.log(inside * self._span), -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.log(np.clip(x, self.low, self.high) / self.low) / self._span

    def quantile(self, level: Array) -> Array:
        return np.minimum(self.low * np.exp(level * self._span), self.high)

    @property
    def _span(self) -> float:
        return np.log(self.high / self.low)
