"""The prior."""

from typing import Self

import numpy as np
from pydantic import model_validator
from scipy.special import betainc, betaincinv, betaln, xlogy

from calibrum import Array, InputError, Marginal


class Pert(Marginal):
    """A beta distribution between two bounds, whose mean is (low + 4 likeliest + high) / 6."""

    low: float
    """The lower bound."""
    likeliest: float
    """The mode."""
    high: float
    """The upper bound."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.likeliest < self.high:
            raise InputError("expected low < likeliest < high")
        return self

    def log_density(self, x: Array) -> Array:
        (a, b), share = self._shapes, self._share(x)
        scale = betaln(a, b) + np.log(self.high - self.low)
        return xlogy(a - 1, share) + xlogy(b - 1, 1 - share) - scale

    def cdf(self, x: Array) -> Array:
        return betainc(*self._shapes, self._share(x))

    def quantile(self, level: Array) -> Array:
        return self.low + (self.high - self.low) * betaincinv(*self._shapes, level)

    @property
    def _shapes(self) -> tuple[float, float]:
        share = (self.likeliest - self.low) / (self.high - self.low)
        return 1 + 4 * share, 5 - 4 * share

    def _share(self, x: Array) -> Array:
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)
