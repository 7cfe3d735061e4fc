"""Independent Gaussian noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum import Array, Measurements, Misfit, Noise, Scale, Values


class Gaussian(Noise):
    """Independent normal errors."""

    sigma: Scale
    """Their sd: a number, `{ column = "sd" }`, or a parameter's name to infer it."""

    def bind(self, measurements: Measurements) -> Misfit:
        return GaussianMisfit.of(measurements, self.sigma)


@dataclass(frozen=True)
class GaussianMisfit(Misfit):
    """Errors whose spread is `sd` (m,) times the value of `parameter`, if one is named."""

    observed: Array
    sd: Array
    parameter: str | None = None

    @classmethod
    def of(cls, measurements: Measurements, sigma: Scale) -> "GaussianMisfit":
        observed = measurements.values
        if isinstance(sigma, str):
            return cls(observed, np.ones_like(observed), sigma)
        return cls(observed, np.broadcast_to(measurements.scale(sigma, {})[0], observed.shape))

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        residuals = (self.observed - predicted) / self.sd
        return self._from_squares(np.einsum("ij,ij->i", residuals, residuals), values)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return (self.observed - predicted) / self.sd / self.factor(values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        errors = rng.standard_normal(predicted.shape) * self.sd
        return predicted + errors * self.factor(values)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        # A QR factor keeps the length of every residual, in r + 1 numbers instead of m.
        columns = (np.vstack([basis, self.observed - offset]) / self.sd).T
        factor = np.transpose(np.linalg.qr(columns, mode="r"))

        def log_likelihood(weights: Array, values: Values) -> Array:
            residuals = weights @ factor[:-1] - factor[-1]
            return self._from_squares(np.einsum("ij,ij->i", residuals, residuals), values)

        return log_likelihood

    def factor(self, values: Values) -> Array:
        """What multiplies `sd`: the parameter (n, 1), or else 1, (1, 1)."""
        return np.asarray(values[self.parameter])[:, None] if self.parameter else np.ones((1, 1))

    def _from_squares(self, squares: Array, values: Values) -> Array:
        factor = self.factor(values)[:, 0]
        return -0.5 * squares / factor**2 - len(self.sd) * np.log(factor) - self._constant

    @cached_property
    def _constant(self) -> float:
        return np.log(self.sd * np.sqrt(2 * np.pi)).sum()
