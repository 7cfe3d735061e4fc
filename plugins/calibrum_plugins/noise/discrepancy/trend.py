"""Independent noise on top of an unknown plane: the dot-product kernel, in time linear in m."""

from dataclasses import dataclass

import numpy as np

from calibrum import Array, NoiseRoot, Values
from calibrum_plugins.noise.discrepancy.misfit import DiscrepancyMisfit, Scan
from calibrum_plugins.numerics.kernels import dot_product


@dataclass(frozen=True)
class TrendMisfit(DiscrepancyMisfit):
    """Errors with the covariance amplitude^2 + (x - centre).(x' - centre) + diag(sigma^2)."""

    def is_scale(self, hyperparameter: str) -> bool:
        return hyperparameter != self.shape

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        root = self.root(values)
        white = root.solve(self.measurements.values - predicted)
        constant = np.log(root.sd * np.sqrt(2 * np.pi)).sum(axis=1)
        return -0.5 * (white**2).sum(axis=1) - np.log(root.stretch).sum(axis=1) - constant

    def whiten(self, predicted: Array, values: Values) -> Array:
        return self.root(values).solve(self.measurements.values - predicted)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return predicted + self.root(values).times(rng.standard_normal(predicted.shape))

    def root(self, values: Values) -> "_StretchedRoot":
        sd, amplitude, centre = np.broadcast_arrays(
            self.noise.sd * self.noise.factor(values),
            self.measurements.scale(self.amplitude, values),
            self.measurements.scale(self.shape, values),
        )
        offsets = self.along.reshape(len(self.along), -1) - centre[..., None]
        factor = np.concatenate([amplitude[..., None], offsets], axis=2) / sd[..., None]
        axes, lengths, _ = np.linalg.svd(factor, full_matrices=False)
        return _StretchedRoot(sd, axes, np.hypot(1, lengths))

    def _covariance(self, at: Array, amplitude: float, shape: float) -> tuple[Array, Array]:
        squares = ((at.reshape(len(at), -1) - shape) ** 2).sum(axis=1)
        return amplitude**2 + dot_product(self.along, at, shape), amplitude**2 + squares

    def _added_deviance(self, residuals: Array, variance: Array, shapes: Array) -> Scan:
        """The kernel is s^2 a a' + (x - c a)(x - c a)' + R R', where a is a column of ones.

        Only x, the coordinate along the diagonal, sees the centre c. R holds the rest of them and
        joins the noise; the other two terms follow from Woodbury's identity.
        """
        sd = self.noise.sd
        along = self.along.reshape(len(sd), -1)
        diagonal, stretch = along.mean(axis=1), np.sqrt(along.shape[1])
        rest, sizes, _ = np.linalg.svd(
            (along - diagonal[:, None]) / sd[:, None], full_matrices=False
        )
        gains, middle = sizes**2 / variance, diagonal.mean()

        def inner(left: Array, right: Array) -> Array:
            product = _dot(left, right) - _dot(left @ rest * gains / (1 + gains), right @ rest)
            return np.broadcast_to(product, len(residuals))[:, None]

        a = 1 / (sd * np.sqrt(variance))
        x, r = stretch * (diagonal - middle) * a, residuals
        products = np.array([inner(*pair) for pair in ((a, a), (a, x), (x, x), (r, a), (r, x))])
        from_rest = (np.log1p(gains).sum(axis=1) - _dot(r, r))[:, None] + inner(r, r)

        def added(rows: Array, amplitudes: Array, indices: Array) -> Array:
            aa, ax, xx, ra, rx = products[:, rows]
            s2, c = amplitudes**2, stretch * (shapes[indices] - middle)
            determinant = 1 + xx - 2 * c * ax + c * c * aa + s2 * (aa + aa * xx - ax**2)
            explained = (rx - c * ra) ** 2 + s2 * (ra**2 * (1 + xx) - 2 * ra * rx * ax + rx**2 * aa)
            return from_rest[rows] + np.log(determinant) - explained / determinant

        return added


@dataclass(frozen=True)
class _StretchedRoot(NoiseRoot):
    """L = diag(sd) S, where S stretches a few orthonormal axes. One L, or one for each row."""

    sd: Array
    axes: Array
    stretch: Array

    def times(self, rows: Array, *, transposed: bool = False) -> Array:
        return self._apply(rows, power=1, sd_first=transposed)

    def solve(self, rows: Array, *, transposed: bool = False) -> Array:
        return self._apply(rows, power=-1, sd_first=not transposed)

    def _apply(self, rows: Array, power: int, sd_first: bool) -> Array:
        result = np.atleast_2d(rows) * (self.sd**power if sd_first else 1)
        along_axes = (result[:, None] @ self.axes)[:, 0] * (self.stretch**power - 1)
        result = result + (self.axes @ along_axes[..., None])[..., 0]
        return (result if sd_first else result * self.sd**power).reshape(rows.shape)


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...i,...i->...", left, right)
