"""Independent noise with heavy tails."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, ndtri, stdtr

from calibrum import Array, Measurements, Misfit, Noise, Scale, Values


class StudentT(Noise):
    """Independent Student-t errors, so that a few outliers do not drag the posterior."""

    sigma: Scale
    """Their scale: a number, `{ column = "sd" }`, or a parameter's name to infer it."""
    dof: Scale = 4.0
    """Degrees of freedom, or a parameter's name. 1 is Cauchy noise; 30 is nearly Gaussian."""

    def bind(self, measurements: Measurements) -> Misfit:
        return _StudentMisfit(self, measurements)


@dataclass(frozen=True)
class _StudentMisfit(Misfit):
    noise: StudentT
    measurements: Measurements

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        sigma, dof = self._options(values)
        t = (self.measurements.values - predicted) / sigma
        constant = np.log(sigma * np.sqrt(dof)) + betaln(0.5, dof / 2)
        return -((dof + 1) / 2 * np.log1p(t * t / dof) + constant).sum(axis=1)

    def whiten(self, predicted: Array, values: Values) -> Array:
        """The normal score with the same tail probability as each residual."""
        sigma, dof = self._options(values)
        t = (self.measurements.values - predicted) / sigma
        tail = stdtr(dof, -np.abs(t))
        beyond_underflow = np.sqrt(dof * np.log1p(t * t / dof))
        return np.sign(t) * np.where(tail > 0, -ndtri(tail), beyond_underflow)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        sigma, dof = self._options(values)
        return predicted + sigma * rng.standard_t(dof, predicted.shape)

    def _options(self, values: Values) -> tuple[Array, Array]:
        scale = self.measurements.scale
        return scale(self.noise.sigma, values), scale(self.noise.dof, values)
