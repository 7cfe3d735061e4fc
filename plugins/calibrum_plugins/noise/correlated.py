"""Gaussian noise that is correlated between measurements."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from calibrum import (
    Array,
    InputError,
    Measurements,
    Misfit,
    Noise,
    NoiseRoot,
    Scale,
    StudyPath,
    Values,
    batches,
    read_table,
)
from calibrum_plugins.noise.gaussian import GaussianMisfit
from calibrum_plugins.numerics.banded import Cholesky, bandwidth
from calibrum_plugins.numerics.kernels import KERNELS, KernelName

# A Cholesky factor of this size takes 400 MB.
_MOST_CORRELATIONS = 50_000_000


class Correlated(Noise):
    """Normal errors with a kernel's correlation along the coordinates, or with your covariance."""

    sigma: Scale | None = None
    """The standard deviation of the correlated errors. With `covariance`, a factor on them."""
    kernel: KernelName = "exponential"
    """How correlation falls with distance. The default is AR(1) noise, on any spacing."""
    length: PositiveFloat | str | None = None
    """The correlation length, in the units of `along`, or a parameter's name to infer it."""
    nugget: Scale | None = None
    """The standard deviation of further, independent errors."""
    covariance: list[list[float]] | StudyPath | None = None
    """Instead of a kernel: a matrix with a row for each measurement, or a file that holds one."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.covariance is not None:
            if self.length or self.nugget or self.kernel != "exponential":
                raise InputError("`covariance` takes the place of kernel, length and nugget")
        elif not (self.sigma and self.length):
            raise InputError("correlated noise needs `sigma` and `length`, or `covariance`")
        elif self.kernel == "squared-exponential" and not self.nugget:
            raise InputError(
                "the squared-exponential kernel allows no scatter between close measurements; "
                "add `nugget`, the standard deviation of their independent errors"
            )
        return self

    def parameters(self) -> list[str]:
        return [name for name in (self.sigma, self.length, self.nugget) if isinstance(name, str)]

    def bind(self, measurements: Measurements) -> Misfit:
        if self.covariance is None:
            return _KernelMisfit.bind(self, measurements)
        count = len(measurements.values)
        return _MatrixMisfit(self, measurements, np.arange(count), self._given_factor(count))

    def _given_factor(self, count: int) -> Cholesky:
        assert self.covariance is not None
        if isinstance(self.covariance, list):
            label, rows = "covariance", self.covariance
        else:
            label, table = str(self.covariance), read_table(self.covariance)
            rows = np.column_stack([table.column(i) for i in range(table.width)]).tolist()
        if (widths := set(map(len, rows))) != {count} or len(rows) != count:
            raise InputError(
                f"{label}: expected {count} rows of {count} numbers, one for each measurement; "
                f"found {len(rows)} rows of {' or '.join(map(str, sorted(widths))) or 0}"
            )
        matrix = np.array(rows)
        sd = np.sqrt(np.abs(matrix.diagonal()))
        symmetric = np.abs(matrix - matrix.T) <= 1e-6 * np.outer(sd, sd)
        if not symmetric.all():
            i, j = np.argwhere(~symmetric)[0]
            raise InputError(
                f"{label}: expected a symmetric matrix with no empty cell; row {i + 1}, column "
                f"{j + 1} holds {matrix[i, j]:g} and its mirror {matrix[j, i]:g}"
            )
        try:
            return Cholesky.of_matrix(matrix)
        except np.linalg.LinAlgError:
            raise InputError(f"{label}: the matrix is not positive definite") from None


@dataclass(frozen=True)
class _Root(NoiseRoot):
    """diag(sigma) L, which acts on the measurements taken in `order`."""

    factor: Cholesky
    sigma: Array
    order: Array

    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        if transposed:
            return self._in_order(lambda v: self.factor.times(v * self.sigma, True), rows)
        return self._in_order(lambda v: self.factor.times(v) * self.sigma, rows)

    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        if transposed:
            return self._in_order(lambda v: self.factor.solve(v, True) / self.sigma, rows)
        return self._in_order(lambda v: self.factor.solve(v / self.sigma), rows)

    @property
    def log_determinant(self) -> Array:
        return self.factor.log_determinant + len(self.order) * np.log(self.sigma).mean(axis=1)

    def _in_order(self, operation: Callable[[Array], Array], rows: Array) -> Array:
        result = np.empty(rows.shape)
        result[..., self.order] = operation(np.atleast_2d(rows)[:, self.order])
        return result


@dataclass(frozen=True)
class _CorrelatedMisfit(Misfit):
    """Errors that, taken in `order` and divided by sigma, have the covariance L L'."""

    noise: Correlated
    measurements: Measurements
    order: Array

    @abstractmethod
    def _factors(self, values: Values) -> Iterator[tuple[slice, Cholesky]]:
        """L for each batch of predictions."""

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        density = np.empty(len(predicted))
        for rows, root in self._roots(values):
            white = root.solve(self.measurements.values - predicted[rows])
            density[rows] = -0.5 * np.einsum("ij,ij->i", white, white) - root.log_determinant
        return density - len(self.order) * np.log(2 * np.pi) / 2

    def whiten(self, predicted: Array, values: Values) -> Array:
        residuals = self.measurements.values - predicted
        return np.vstack([root.solve(residuals[rows]) for rows, root in self._roots(values)])

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        white = rng.standard_normal(predicted.shape)
        return predicted + np.vstack(
            [root.times(white[rows]) for rows, root in self._roots(values)]
        )

    def root(self, values: Values) -> _Root:
        return next(self._roots(values))[1]

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        if self._inferred:
            return super().on_basis(offset, basis)
        # With L fixed, this is independent noise on whitened data.
        scale = next(iter(self.noise.parameters()), None)
        root = self.root({scale: np.ones(1)} if scale else {})
        white = root.solve(np.vstack([basis, self.measurements.values - offset]))
        independent = GaussianMisfit(white[-1], np.ones_like(offset), scale)
        density = independent.on_basis(np.zeros_like(offset), white[:-1])
        constant = root.log_determinant
        return lambda weights, values: density(weights, values) - constant

    def _roots(self, values: Values) -> Iterator[tuple[slice, _Root]]:
        sigma = self._sigma(values)
        for rows, factor in self._factors(values):
            yield rows, _Root(factor, sigma[rows] if len(sigma) > 1 else sigma, self.order)

    @cached_property
    def _inferred(self) -> bool:
        """Whether L depends on a parameter."""
        noise = self.noise
        return isinstance(noise.length, str) or bool(noise.nugget and noise.parameters())

    def _sigma(self, values: Values) -> Array:
        return self._sorted(self.noise.sigma or 1.0, values)

    def _sorted(self, option: Scale, values: Values) -> Array:
        scale = self.measurements.scale(option, values)
        return scale if scale.shape[1] == 1 else scale[:, self.order]


@dataclass(frozen=True)
class _MatrixMisfit(_CorrelatedMisfit):
    factor: Cholesky

    def _factors(self, values: Values) -> Iterator[tuple[slice, Cholesky]]:
        yield slice(None), self.factor


@dataclass(frozen=True)
class _KernelMisfit(_CorrelatedMisfit):
    points: Array
    """The sorted coordinates (m, k), widest axis first."""

    @classmethod
    def bind(cls, noise: Correlated, measurements: Measurements) -> Misfit:
        if measurements.along is None:
            raise InputError("correlated noise needs `along`, the coordinates of the measurements")
        points = measurements.along.reshape(len(measurements.values), -1)
        points = points[:, np.argsort(-np.ptp(points, axis=0), kind="stable")]
        order = np.lexsort(points.T[::-1])
        misfit = cls(noise, measurements, order, points[order])
        repeats = order[1:][(np.diff(misfit.points, axis=0) == 0).all(axis=1)]
        if len(repeats) and not noise.nugget:
            raise InputError(
                f"two measurements are at {measurements.along[repeats[0]]}, so their errors would "
                "be equal; add `nugget`, or give separate series a table each"
            )
        size = misfit._size(np.inf if isinstance(noise.length, str) else noise.length or 0)
        if size > _MOST_CORRELATIONS:
            raise InputError(
                f"this kernel needs {size:,} correlations, over the limit of "
                f"{_MOST_CORRELATIONS:,}; fix a shorter `length`, or use the exponential kernel "
                "along one coordinate"
            )
        return misfit

    def _factors(self, values: Values) -> Iterator[tuple[slice, Cholesky]]:
        if not self._inferred:
            yield slice(None), self._fixed_factor
            return
        lengths, nuggets = self._lengths_and_nuggets(values)
        if len(lengths) == 1:
            yield slice(None), self._factorise(lengths, nuggets)
            return
        for rows in batches(len(lengths), self._size(lengths.max(initial=0))):
            yield rows, self._factorise(lengths[rows], nuggets[rows])

    @cached_property
    def _fixed_factor(self) -> Cholesky:
        return self._factorise(*self._lengths_and_nuggets({}))

    def _lengths_and_nuggets(self, values: Values) -> tuple[Array, Array]:
        """Lengths (n, 1), and independent variances (n, m) in units of sigma squared."""
        lengths, nugget = self._sorted(self.noise.length or 1.0, values), self.noise.nugget
        nuggets = (self._sorted(nugget, values) / self._sigma(values)) ** 2 if nugget else 0.0
        lengths, nuggets, _ = np.broadcast_arrays(lengths, nuggets, self.order)
        return lengths[:, :1], nuggets

    def _factorise(self, lengths: Array, nuggets: Array) -> Cholesky:
        if self._markov:
            return Cholesky.of_markov(self.points[:, 0], lengths, nuggets)
        return Cholesky.of_kernel(KERNELS[self.noise.kernel], self.points, lengths, nuggets)

    def _size(self, length: float) -> int:
        """How many numbers one factor holds."""
        kernel, positions = KERNELS[self.noise.kernel], self.points[:, 0]
        return len(positions) * (2 if self._markov else bandwidth(kernel, positions, length))

    @property
    def _markov(self) -> bool:
        return self.noise.kernel == "exponential" and self.points.shape[1] == 1
