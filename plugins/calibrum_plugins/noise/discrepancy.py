"""Model error as a Gaussian process (Kennedy & O'Hagan 2001; Leoni, Le Maître et al. 2024)."""

from collections.abc import Callable
from dataclasses import dataclass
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
from calibrum_plugins.noise.trend import TrendMisfit
from calibrum_plugins.numerics.kernels import KERNELS, KernelName, dot_product

MOST_MEASUREMENTS = 2000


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
        if not isinstance(self.sigma, str):
            measurements.scale(self.sigma, {})
        total: Misfit
        if self.kernel == "dot-product":
            total = TrendMisfit(measurements, self.sigma, self.amplitude, self.shape)
        else:
            total = Correlated(
                sigma=self.amplitude, kernel=self.kernel, length=self.length, nugget=self.sigma
            ).bind(measurements)
        return DiscrepancyMisfit(self, measurements, measurements.along, total)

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
    total: Misfit

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        return self.total.log_likelihood(predicted, values)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return self.total.whiten(predicted, values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return self.total.simulate(predicted, values, rng)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        return self.total.on_basis(offset, basis)

    def root(self, values: Values) -> NoiseRoot | None:
        return self.total.root(values)

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array]:
        at = self.along if at is None else at
        noise, scale = self.noise, self.measurements.scale
        sd = np.broadcast_to(scale(noise.sigma, values), predicted.shape)
        kernels = np.column_stack(
            [
                np.broadcast_to(scale(o, values)[:, 0], len(sd))
                for o in (noise.amplitude, noise.shape)
            ]
        )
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
