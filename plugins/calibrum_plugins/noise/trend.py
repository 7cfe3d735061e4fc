"""Independent noise on top of an unknown plane: the dot-product kernel, in time linear in m."""

from dataclasses import dataclass

import numpy as np

from calibrum import Array, Measurements, Misfit, NoiseRoot, Scale, Values


@dataclass(frozen=True)
class TrendMisfit(Misfit):
    """Errors with the covariance amplitude^2 + (x - centre).(x' - centre) + diag(sigma^2)."""

    measurements: Measurements
    sigma: Scale
    amplitude: float | str
    centre: float | str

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
        count = len(self.measurements.values)
        sd, amplitude, centre = np.broadcast_arrays(
            *(
                self.measurements.scale(o, values)
                for o in (self.sigma, self.amplitude, self.centre)
            ),
            np.empty(count),
        )[:3]
        offsets = np.reshape(np.asarray(self.measurements.along), (count, -1)) - centre[..., None]
        factor = np.concatenate([amplitude[..., None], offsets], axis=2) / sd[..., None]
        axes, lengths, _ = np.linalg.svd(factor, full_matrices=False)
        return _StretchedRoot(sd, axes, np.hypot(1, lengths))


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
