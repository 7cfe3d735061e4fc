"""A noise model: how m measurements scatter about each of n predictions (n, m)."""

from dataclasses import dataclass

import numpy as np

from calibrum import Array, Measurements, Misfit, Noise, Scale, Values


class Proportional(Noise):
    """Independent normal errors that grow with the predicted value."""

    sigma: Scale
    """Their sd where the prediction is zero: a number, a column, or a parameter's name."""
    share: Scale
    """Their sd as a share of a large prediction."""

    def bind(self, measurements: Measurements) -> Misfit:
        return ProportionalMisfit(self, measurements)


@dataclass(frozen=True)
class ProportionalMisfit(Misfit):
    noise: Proportional
    measurements: Measurements

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        squares = self.whiten(predicted, values) ** 2
        return -0.5 * (squares + np.log(2 * np.pi * self._sd(predicted, values) ** 2)).sum(axis=1)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return (self.measurements.values - predicted) / self._sd(predicted, values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return predicted + self._sd(predicted, values) * rng.standard_normal(predicted.shape)

    def _sd(self, predicted: Array, values: Values) -> Array:
        sigma = self.measurements.scale(self.noise.sigma, values)
        return np.hypot(sigma, self.measurements.scale(self.noise.share, values) * predicted)
