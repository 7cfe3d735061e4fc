"""A prior for one parameter. Each function acts on every element of an array."""

from typing import Self

import numpy as np
from pydantic import model_validator

from calibrum import Array, InputError, Marginal


class Triangular(Marginal):
    """A density that rises in a straight line to a peak, and falls in another."""

    low: float
    """The lower bound."""
    peak: float
    """The most likely value."""
    high: float
    """The upper bound."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.peak < self.high:
            raise InputError("expected low < peak < high")
        return self

    def log_density(self, x: Array) -> Array:
        corners = [self.low, self.peak, self.high]
        with np.errstate(divide="ignore"):
            return np.log(np.interp(x, corners, [0, 2 / (self.high - self.low), 0]))

    def cdf(self, x: Array) -> Array:
        x = np.clip(x, self.low, self.high)
        below = (x - self.low) ** 2 / (self.peak - self.low) / (self.high - self.low)
        above = (self.high - x) ** 2 / (self.high - self.peak) / (self.high - self.low)
        return np.where(x <= self.peak, below, 1 - above)

    def quantile(self, level: Array) -> Array:
        width = self.high - self.low
        rising = self.low + np.sqrt(level * width * (self.peak - self.low))
        falling = self.high - np.sqrt((1 - level) * width * (self.high - self.peak))
        return np.where(rising <= self.peak, rising, falling)
