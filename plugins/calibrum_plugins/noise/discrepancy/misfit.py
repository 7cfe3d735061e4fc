"""What the misfits of every kernel share: they can tell the model's error from the noise."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from calibrum import Array, Measurements, Misfit, Values
from calibrum_plugins.noise.gaussian import GaussianMisfit

Scan: TypeAlias = Callable[[Array, Array, Array], Array]
"""Rows (n,) of a batch, amplitudes (n, c) and indices (n, c) of shapes, to results (n, c).
The amplitudes and indices may have one row for all."""


@dataclass(frozen=True)
class DiscrepancyMisfit(Misfit):
    """The sum of independent noise and the model's error."""

    measurements: Measurements
    along: Array
    noise: GaussianMisfit
    amplitude: float | str
    shape: float | str
    """The kernel's length, or its centre."""
    method: str

    def is_scale(self, hyperparameter: str) -> bool:
        """Whether it is an amplitude or a length, as opposed to a centre."""
        return True

    def within(self, offset: Array, basis: Array) -> Self:
        """This misfit, for predictions `offset + weights @ basis` only."""
        return self

    def scan(self, predicted: Array, values: Values, shapes: Array) -> Scan:
        """Prepare log-likelihoods at any amplitude and these shapes, with no factor for each."""
        residuals = self.noise.whiten(predicted, values)
        noise_only = self.noise.log_likelihood(predicted, values)
        added = self._added_deviance(residuals, self.noise.factor(values) ** 2, shapes)
        return lambda rows, *trials: noise_only[rows, None] - added(rows, *trials) / 2

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array]:
        at = self.along if at is None else at
        sd = np.broadcast_to(self.noise.sd * self.noise.factor(values), predicted.shape)
        kernels = np.column_stack(self._hyperparameters(values, len(predicted)))
        means, sds = np.empty((2, len(predicted), len(at)))
        # Draws with the same hyperparameters share one factorisation.
        _, firsts, groups = np.unique(
            np.column_stack([kernels, sd[:, 0]]), axis=0, return_index=True, return_inverse=True
        )
        for group, first in enumerate(firsts):
            amplitude, shape = kernels[first]
            covariance, _ = self._covariance(self.along, amplitude, shape)
            lower = cholesky(
                covariance + np.diag(sd[first] ** 2 + 1e-12 * amplitude**2), lower=True
            )
            cross, variance = self._covariance(at, amplitude, shape)
            residuals = self.measurements.values - predicted[groups == group]
            cross, white = (solve_triangular(lower, b, lower=True) for b in (cross, residuals.T))
            means[groups == group] = white.T @ cross
            sds[groups == group] = (variance - (cross**2).sum(axis=0)).clip(0) ** 0.5
        return means, sds

    @abstractmethod
    def _covariance(self, at: Array, amplitude: float, shape: float) -> tuple[Array, Array | float]:
        """The model error's covariance (m, k) of `along` with `at`, and its variance at `at`."""

    @abstractmethod
    def _added_deviance(self, residuals: Array, variance: Array, shapes: Array) -> Scan:
        """What the discrepancy adds to -2 log L, for residuals in units of the noise.

        `variance` is that of a sampled sigma, (n, 1), or else 1, (1, 1).
        """

    def _hyperparameters(self, values: Values, count: int) -> list[Array]:
        """The amplitudes and the shapes, (count,) each."""
        scale, options = self.measurements.scale, (self.amplitude, self.shape)
        return [np.broadcast_to(scale(option, values)[:, 0], count) for option in options]
