"""Any continuous distribution of scipy.stats as a prior."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ConfigDict

from calibrum import Array, InputError, suggest
from calibrum_plugins.priors.truncation import Truncatable


class ScipyFamily(Truncatable):
    """A continuous scipy.stats distribution. Further keys are its arguments, under scipy's names.

    For example `{ prior = "scipy", distribution = "gamma", a = 2, scale = 3 }`.
    """

    model_config = ConfigDict(extra="allow")

    distribution: Any
    """Its name in scipy.stats."""

    def check_options(self) -> None:
        if not np.isfinite(self._frozen.median()):
            raise InputError(
                f"scipy's {self.distribution} rejects the arguments {self.model_extra}"
            )

    @cached_property
    def logarithmic(self) -> bool:
        low, middle, high = self.quantile(np.array([0.0, 0.16, 0.84]))
        return bool(low >= 0 and high > 10 * middle > 0)

    def whole_log_density(self, x: Array) -> Array:
        return self._frozen.logpdf(x)

    def tail(self, x: Array, upper: bool) -> Array:
        return self._frozen.sf(x) if upper else self._frozen.cdf(x)

    def inverse_tail(self, probability: Array, upper: bool) -> Array:
        return self._frozen.isf(probability) if upper else self._frozen.ppf(probability)

    @cached_property
    def _frozen(self) -> Any:
        from scipy import stats

        families = {n: f for n, f in vars(stats).items() if isinstance(f, stats.rv_continuous)}
        family = families.get(str(self.distribution), self.distribution)
        if not isinstance(family, stats.rv_continuous):
            raise InputError(
                f"scipy.stats has no continuous distribution '{self.distribution}'; "
                f"{suggest(str(self.distribution), families)}"
            )
        shapes = (family.shapes or "").replace(",", " ").split()
        arguments = self.model_extra or {}
        keys = [*shapes, "loc", "scale", "low", "high"]
        for key, value in arguments.items():
            if key not in keys:
                raise InputError(f"unknown key '{key}' for {family.name}; {suggest(key, keys)}")
            if not isinstance(value, int | float | np.number):
                raise InputError(f"{key}: expected a number, found {value!r}")
        if missing := [key for key in shapes if key not in arguments]:
            raise InputError(f"scipy's {family.name} also needs {', '.join(missing)}")
        return family(**arguments)
