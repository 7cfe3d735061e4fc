"""Independent noise on top of a model error whose kernel is stationary."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibrum import Array, Misfit, NoiseRoot, Values
from calibrum_plugins.noise.discrepancy.misfit import DiscrepancyMisfit, Scan
from calibrum_plugins.noise.discrepancy.spectra import MOST_TERMS, LongSpectra, Spectra, Terms


@dataclass(frozen=True)
class StationaryMisfit(DiscrepancyMisfit):
    """The two errors add up to `total`, which is correlated noise with a nugget."""

    total: Misfit
    spectra: Spectra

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

    def _covariance(self, at: Array, amplitude: float, shape: float) -> tuple[Array, float]:
        return amplitude**2 * self.spectra.kernel.matrix(self.along, at, shape), amplitude**2

    def _added_deviance(self, residuals: Array, variance: Array, shapes: Array) -> Scan:
        """Project the batch on the eigenvectors of each length that the search comes to."""
        terms_at = self.spectra.terms(residuals)
        values, counts = np.zeros((2, len(shapes), MOST_TERMS))
        squares = np.zeros((len(shapes), len(residuals), MOST_TERMS))
        ranks = np.zeros(len(shapes), dtype=int)

        def added(rows: Array, amplitudes: Array, indices: Array) -> Array:
            for i in np.unique(indices[ranks[indices] == 0]):
                terms = terms_at(float(shapes[i]))
                ranks[i] = rank = len(terms.values)
                values[i, :rank], counts[i, :rank], squares[i, :, :rank] = terms
            j = slice(ranks[indices].max())
            terms = Terms(
                values[indices, j], counts[indices, j], squares[indices, rows[:, None], j]
            )
            return terms.added_deviance(
                amplitudes**2 / (variance[rows] if len(variance) > 1 else variance)
            )

        return added


@dataclass(frozen=True)
class LongMisfit(StationaryMisfit):
    """So many measurements that a Cholesky factor for each point would be too slow."""

    spectra: LongSpectra

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        residuals = self.noise.whiten(predicted, values)
        ratios, lengths = self._kernels(values, len(predicted))
        added = self.spectra.terms_at(residuals, lengths).added_deviance(ratios)
        return self.noise.log_likelihood(predicted, values) - added / 2

    def whiten(self, predicted: Array, values: Values) -> Array:
        residuals = self.noise.whiten(predicted, values)
        return self.spectra.power(residuals, *self._kernels(values, len(predicted)), -0.5)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        white = rng.standard_normal(predicted.shape)
        errors = self.spectra.power(white, *self._kernels(values, len(predicted)), 0.5)
        return predicted + errors * self.noise.sd * self.noise.factor(values)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        return Misfit.on_basis(self.within(offset, basis), offset, basis)

    def discrepancy(
        self, predicted: Array, values: Values, at: Array | None = None
    ) -> tuple[Array, Array]:
        residuals, factor = self.noise.whiten(predicted, values), self.noise.factor(values)
        means, variances = self.spectra.conditioned(
            residuals, *self._kernels(values, len(predicted)), self.along if at is None else at
        )
        return means * factor, np.sqrt(variances.clip(0)) * factor

    def within(self, offset: Array, basis: Array) -> Self:
        rows = np.vstack([self.measurements.values - offset, basis]) / self.noise.sd
        return replace(self, spectra=self.spectra.within(rows))

    def _kernels(self, values: Values, count: int) -> tuple[Array, Array]:
        """The kernel's variance over that of a sampled sigma, and its length: (n,) each."""
        amplitudes, lengths = self._hyperparameters(values, count)
        return (amplitudes / self.noise.factor(values)[:, 0]) ** 2, lengths
