"""Optional bounds on any distribution."""

from abc import abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from calibrum import Array, InputError, Marginal


class Truncatable(Marginal):
    """A distribution that `low` and `high` can cut. Subclasses describe it before the cut."""

    low: float | None = None
    """Truncate below this value. The other options describe the distribution before the cut."""
    high: float | None = None
    """Truncate above this value."""

    @abstractmethod
    def whole_log_density(self, x: Array) -> Array: ...

    @abstractmethod
    def tail(self, x: Array, upper: bool) -> Array:
        """The probability below x, or above it if `upper`, before the cut."""

    @abstractmethod
    def inverse_tail(self, probability: Array, upper: bool) -> Array: ...

    def check_options(self) -> None:
        """Raise `InputError` unless the options define a distribution."""

    @model_validator(mode="after")
    def _has_mass(self) -> Self:
        self.check_options()
        low, high = self._bounds
        if not low < high:
            raise InputError(f"low ({low:g}) must be below high ({high:g})")
        if self.truncated and not abs(self._window[2]) > 1e-300:
            raise InputError(f"the distribution has no mass between {low:g} and {high:g}")
        return self

    @property
    def truncated(self) -> bool:
        return self.low is not None or self.high is not None

    def log_density(self, x: Array) -> Array:
        if not self.truncated:
            return self.whole_log_density(x)
        density = self.whole_log_density(x) - np.log(abs(self._window[2]))
        return np.where(np.clip(x, *self._bounds) == x, density, -np.inf)

    def cdf(self, x: Array) -> Array:
        upper, start, width = self._window
        return np.clip((self.tail(x, upper) - start) / width, 0, 1)

    def quantile(self, level: Array) -> Array:
        upper, start, width = self._window
        return np.clip(self.inverse_tail(start + level * width, upper), *self._bounds)

    @property
    def _bounds(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    @cached_property
    def _window(self) -> tuple[bool, float, float]:
        """Which tail keeps its precision between the bounds, its value at `low`, and its change."""
        bounds = np.array(self._bounds)
        upper = bool(self.tail(bounds, False)[0] > 0.5)
        start, stop = self.tail(bounds, upper).tolist()
        return upper, start, stop - start
