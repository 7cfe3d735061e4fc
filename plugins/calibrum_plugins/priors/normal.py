"""Normal and lognormal priors, whole or truncated."""

from abc import abstractmethod
from math import log, log1p, pi, sqrt

import numpy as np
from pydantic import PositiveFloat
from scipy.special import ndtr, ndtri

from calibrum import Array, InputError
from calibrum_plugins.priors.truncation import Truncatable


class _Scored(Truncatable):
    """A distribution that is a rising function of a standard normal score."""

    @abstractmethod
    def _score(self, x: Array) -> Array: ...

    @abstractmethod
    def _at_score(self, score: Array) -> Array: ...

    def tail(self, x: Array, upper: bool) -> Array:
        return ndtr(-self._score(x) if upper else self._score(x))

    def inverse_tail(self, probability: Array, upper: bool) -> Array:
        return self._at_score(-ndtri(probability) if upper else ndtri(probability))

    def from_normal(self, score: Array) -> Array:
        return super().from_normal(score) if self.truncated else self._at_score(score)

    def to_normal(self, x: Array) -> Array:
        return super().to_normal(x) if self.truncated else self._score(x)


class Normal(_Scored):
    """A normal distribution, truncated if `low` or `high` is given."""

    mean: float
    """The mean."""
    sd: PositiveFloat
    """The standard deviation."""

    def whole_log_density(self, x: Array) -> Array:
        return -0.5 * self._score(x) ** 2 - log(self.sd * sqrt(2 * pi))

    def _score(self, x: Array) -> Array:
        return (x - self.mean) / self.sd

    def _at_score(self, score: Array) -> Array:
        return self.mean + self.sd * score


class LogNormal(_Scored):
    """A value whose logarithm is normal. Give `median` and `log_sd`, or `mean` and `sd`."""

    median: PositiveFloat | None = None
    """The median of the value."""
    log_sd: PositiveFloat | None = None
    """The standard deviation of its natural logarithm."""
    mean: PositiveFloat | None = None
    """The mean of the value, not of its logarithm."""
    sd: PositiveFloat | None = None
    """The standard deviation of the value."""

    def check_options(self) -> None:
        given = [name for name in ("median", "log_sd", "mean", "sd") if getattr(self, name)]
        if given not in (["median", "log_sd"], ["mean", "sd"]):
            raise InputError(
                "a lognormal takes either median and log_sd, or mean and sd (of the value "
                f"itself); found {', '.join(given) or 'none of them'}"
            )

    @property
    def logarithmic(self) -> bool:
        return True

    def whole_log_density(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            density = -0.5 * self._score(x) ** 2 - np.log(x * self._logs[1] * sqrt(2 * pi))
        return np.where(x > 0, density, -np.inf)

    def _score(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return (np.log(np.maximum(x, 0)) - self._logs[0]) / self._logs[1]

    def _at_score(self, score: Array) -> Array:
        return np.exp(self._logs[0] + self._logs[1] * score)

    @property
    def _logs(self) -> tuple[float, float]:
        """The mean and standard deviation of the logarithm."""
        if self.median and self.log_sd:
            return log(self.median), self.log_sd
        assert self.mean and self.sd
        variance = log1p((self.sd / self.mean) ** 2)
        return log(self.mean) - variance / 2, sqrt(variance)
