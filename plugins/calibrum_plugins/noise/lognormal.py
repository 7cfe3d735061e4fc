"""Multiplicative noise."""

from dataclasses import dataclass, replace

import numpy as np

from calibrum import Array, InputError, Measurements, Misfit, Noise, Scale, Values
from calibrum_plugins.noise.gaussian import GaussianMisfit


class LogNormalNoise(Noise):
    """Positive measurements whose logarithms have independent normal errors.

    The model gives their median. A prediction that is not positive rules its point out.
    """

    sigma: Scale
    """The standard deviation of the natural logarithm: 0.1 is an error of about 10%."""

    def bind(self, measurements: Measurements) -> Misfit:
        if (measurements.values <= 0).any():
            row = np.argmax(measurements.values <= 0)
            raise InputError(
                f"lognormal noise needs positive measurements, but number {row + 1} is "
                f"{measurements.values[row]:g}; leave it out, or use another kind of noise"
            )
        logs = np.log(measurements.values)
        of_logs = GaussianMisfit.of(replace(measurements, values=logs), self.sigma)
        return _LogMisfit(of_logs, -logs.sum())


@dataclass(frozen=True)
class _LogMisfit(Misfit):
    of_logs: Misfit
    log_jacobian: float

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        density = self.of_logs.log_likelihood(_log(predicted), values) + self.log_jacobian
        return np.where(predicted.min(axis=1) <= 0, -np.inf, density)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return self.of_logs.whiten(_log(predicted), values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return np.exp(self.of_logs.simulate(_log(predicted), values, rng))


def _log(predicted: Array) -> Array:
    """Finite for every number, so that an impossible prediction is merely very far off."""
    return np.log(np.maximum(predicted, np.finfo(float).tiny))
