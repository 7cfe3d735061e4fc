"""Model error as a Gaussian process (Kennedy & O'Hagan 2001; Leoni, Le Maître et al. 2024)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator
from scipy.linalg import cholesky, solve_triangular

from calibrum import (
    Array,
    InputError,
    Likelihood,
    Measurements,
    Misfit,
    Noise,
    NoiseRoot,
    Scale,
    Values,
)
from calibrum_plugins.noise.correlated import Correlated
from calibrum_plugins.noise.spectra import LongSpectra, Spectra
from calibrum_plugins.noise.trend import TrendMisfit
from calibrum_plugins.numerics.kernels import KERNELS, KernelName, dot_product

MOST_MEASUREMENTS = 2000
_MOST_FOR_CHOLESKY = 50
_LENGTH_STEPS = {"exponential": 0.3, "matern-3/2": 0.2, "matern-5/2": 0.12}
_FINEST_LENGTH_STEP = 0.07
"""The smoother a kernel, the faster its likelihood changes with the logarithm of its length."""


class Discrepancy(Noise):
    """Independent normal errors, on top of a smooth error of the model itself."""

    sigma: Scale
    """The standard deviation of the measurement errors. If it is a parameter, it is sampled."""
    kernel: Literal[KernelName, "dot-product"] = "squared-exponential"
    """The covariance of the model's error. `dot-product` is
    amplitude^2 + (x - centre)(x' - centre): an error that is linear in the coordinates."""
    amplitude: PositiveFloat | str
    """The standard deviation of the model's error, or a parameter's name."""
    length: PositiveFloat | str | None = None
    """Its correlation length in the units of `along`, or a parameter's name."""
    centre: float | str | None = None
    """Instead of `length`, for the dot-product kernel: a coordinate, or a parameter's name."""
    method: Literal["full", "koh", "fmp"] = "full"
    """How to treat the kernel's parameters: sample them (full Bayes), fix them at their most
    probable values (Kennedy-O'Hagan), or optimise them anew at every point (Full Maximum a
    Posteriori)."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        needed, other = ("centre", "length") if self.is_trend else ("length", "centre")
        if getattr(self, needed) is None or getattr(self, other) is not None:
            raise InputError(f"the {self.kernel} kernel takes `{needed}`, and no `{other}`")
        return self

    @property
    def is_trend(self) -> bool:
        """Whether the kernel is the dot product."""
        return self.kernel == "dot-product"

    @property
    def shape(self) -> float | str:
        """The length or the centre, whichever the kernel takes."""
        return self.length or self.centre or 0.0

    def parameters(self) -> list[str]:
        return [name for name in (self.sigma, self.amplitude, self.shape) if isinstance(name, str)]

    def locations(self) -> list[str]:
        return [self.centre] if isinstance(self.centre, str) else []

    def bind(self, measurements: Measurements) -> Misfit:
        if measurements.along is None:
            raise InputError("a discrepancy needs `along`, the coordinates of the measurements")
        if len(measurements.values) > MOST_MEASUREMENTS:
            raise InputError(
                f"a discrepancy takes at most {MOST_MEASUREMENTS:,} measurements a table, not "
                f"{len(measurements.values):,}; average neighbours, or use `correlated` noise"
            )
        along, shape = measurements.along, measurements.values.shape
        known = 1.0 if isinstance(self.sigma, str) else measurements.scale(self.sigma, {})[0]
        sd = np.broadcast_to(known, shape)
        if self.kernel == "dot-product":
            trend = TrendMisfit(measurements, self.sigma, self.amplitude, self.shape)
            return DiscrepancyMisfit(self, measurements, along, sd, trend, None)
        total = Correlated(
            sigma=self.amplitude, kernel=self.kernel, length=self.length, nugget=self.sigma
        ).bind(measurements)
        kernel = KERNELS[self.kernel]
        if len(sd) <= _MOST_FOR_CHOLESKY or not self.parameters():
            spectra = Spectra(kernel, along, sd)
            return DiscrepancyMisfit(self, measurements, along, sd, total, spectra)
        step = _LENGTH_STEPS.get(self.kernel, _FINEST_LENGTH_STEP)
        spectra = LongSpectra(kernel, along, sd, step if isinstance(self.length, str) else None)
        return _LongMisfit(self, measurements, along, sd, total, spectra)

    def adapt(self, likelihood: Likelihood) -> Likelihood:
        from calibrum_plugins.noise.optimised import Optimised

        return Optimised.of(likelihood)

    def covariance(self, left: Array, right: Array, amplitude: float, shape: float) -> Array:
        """The covariance (n, m) of the model's error between two sets of coordinates."""
        if self.kernel == "dot-product":
            return amplitude**2 + dot_product(left, right, shape)
        return amplitude**2 * KERNELS[self.kernel].matrix(left, right, shape)


@dataclass(frozen=True)
class DiscrepancyMisfit(Misfit):
    """The sum of the two errors, which it can also tell apart."""

    noise: Discrepancy
    measurements: Measurements
    along: Array
    sd: Array
    """The noise sds (m,), but for a sampled factor."""
    total: Misfit
    spectra: Spectra | None
    """The decompositions of the kernel, if it is stationary."""

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        return self.total.log_likelihood(predicted, values)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return self.total.whiten(predicted, values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return self.total.simulate(predicted, values, rng)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        return self.total.on_basis(offset, basis)

    def within(self, offset: Array, basis: Array) -> Self:
        """This misfit, for predictions `offset + weights @ basis` only."""
        return self

    def root(self, values: Values) -> NoiseRoot:
        root = self.total.root(values)
        assert root is not None
        return root

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array]:
        at = self.along if at is None else at
        noise, count = self.noise, len(predicted)
        sd = np.broadcast_to(self.measurements.scale(noise.sigma, values), predicted.shape)
        options = noise.amplitude, noise.shape
        kernels = np.column_stack([self._option(option, values, count) for option in options])
        means, sds = np.empty((2, len(predicted), len(at)))
        # Draws with the same hyperparameters share one factorisation.
        _, firsts, groups = np.unique(
            np.column_stack([kernels, sd[:, 0]]), axis=0, return_index=True, return_inverse=True
        )
        for group, first in enumerate(firsts):
            amplitude, shape = kernels[first]
            covariance = noise.covariance(self.along, self.along, amplitude, shape)
            lower = cholesky(
                covariance + np.diag(sd[first] ** 2 + 1e-12 * amplitude**2), lower=True
            )
            cross = noise.covariance(self.along, at, amplitude, shape)
            residuals = self.measurements.values - predicted[groups == group]
            cross, white = (solve_triangular(lower, b, lower=True) for b in (cross, residuals.T))
            squares = ((at.reshape(len(at), -1) - shape) ** 2).sum(axis=1) if noise.is_trend else 0
            variance = amplitude**2 + squares - (cross**2).sum(axis=0)
            means[groups == group], sds[groups == group] = white.T @ cross, variance.clip(0) ** 0.5
        return means, sds

    def without_discrepancy(self, predicted: Array, values: Values) -> tuple[Array, Array, Array]:
        """Residuals (n, m) in noise sds, a sampled sigma^2 (n, 1) or else 1, and -2 log L (n,)."""
        factor = self._factor(values)
        residuals = (self.measurements.values - predicted) / self.sd / factor
        constant = np.log(2 * np.pi * self.sd**2).sum() + 2 * len(self.sd) * np.log(factor[:, 0])
        return residuals, factor**2, np.einsum("ij,ij->i", residuals, residuals) + constant

    def _factor(self, values: Values) -> Array:
        sigma = self.noise.sigma
        return values[sigma][:, None] if isinstance(sigma, str) else np.ones((1, 1))

    def _option(self, option: float | str, values: Values, count: int) -> Array:
        return np.broadcast_to(self.measurements.scale(option, values)[:, 0], count)


@dataclass(frozen=True)
class _LongMisfit(DiscrepancyMisfit):
    """So many measurements that a Cholesky factor for each point would be too slow."""

    spectra: LongSpectra

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        residuals, _, deviance = self.without_discrepancy(predicted, values)
        ratios, lengths = self._kernels(values, len(predicted))
        return -0.5 * (deviance + self.spectra.terms_at(residuals, lengths).added_deviance(ratios))

    def whiten(self, predicted: Array, values: Values) -> Array:
        residuals = self.without_discrepancy(predicted, values)[0]
        return self.spectra.power(residuals, *self._kernels(values, len(predicted)), -0.5)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        white = rng.standard_normal(predicted.shape)
        errors = self.spectra.power(white, *self._kernels(values, len(predicted)), 0.5)
        return predicted + errors * self.sd * self._factor(values)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        return Misfit.on_basis(self.within(offset, basis), offset, basis)

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array]:
        residuals, factor = self.without_discrepancy(predicted, values)[0], self._factor(values)
        means, variances = self.spectra.conditioned(
            residuals, *self._kernels(values, len(predicted)), self.along if at is None else at
        )
        return means * factor, np.sqrt(variances.clip(0)) * factor

    def within(self, offset: Array, basis: Array) -> Self:
        rows = np.vstack([self.measurements.values - offset, basis]) / self.sd
        return replace(self, spectra=self.spectra.within(rows))

    def _kernels(self, values: Values, count: int) -> tuple[Array, Array]:
        """The kernel's variance over that of a sampled sigma, and its length: (n,) each."""
        amplitudes = self._option(self.noise.amplitude, values, count)
        ratios = (amplitudes / self._factor(values)[:, 0]) ** 2
        return ratios, self._option(self.noise.shape, values, count)
