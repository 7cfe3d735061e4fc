"""Look for posterior mass where the emulator has not been taught."""

import numpy as np

from calibrum import Array
from calibrum_plugins.calibrations.emulation.emulator import Emulator
from calibrum_plugins.calibrations.emulation.selection import Batch
from calibrum_plugins.numerics.kriging import Covariance, Hyperprior, Process, most_likely

_OPTIMISM = 3.0
"""A region is ruled out once the outputs there miss the data by this many sds of the scout."""


class Scout:
    """A second Gaussian process, tuned on runs that are spread over the prior.

    The emulator's runs crowd together, and would make it far too sure of itself elsewhere. The
    scout gives every other place the benefit of its doubt: it moves the predicted outputs toward
    the data by as much as its uncertainty allows, as history matching does.
    """

    def __init__(self, emulator: Emulator, draws: Array) -> None:
        self.emulator, self.frame = emulator, emulator.frame
        self.process = process = _fit(emulator)
        self._shape = process.error_shape(self.frame.apart)
        x = self.frame.locate(draws)
        self._home = 4 * np.quantile(process.variance(x), 0.99)
        misses = np.linalg.norm(emulator.process.mean(x) - self.frame.goal, axis=1)
        self._usual_miss = float(np.median(misses))

    def log_likelihood(self, points: Array) -> Array:
        """The emulator's log-likelihood near the posterior, and the most hopeful one elsewhere."""
        x = self.frame.locate(points)
        variances = self.process.variance(x)
        home = variances <= self._home
        y = np.empty((len(x), len(self.frame.goal)))
        y[home] = self.emulator.process.mean(x[home])
        directions, misses, sds = self._aim(x[~home])
        hopeful = misses - _OPTIMISM * sds * np.sqrt(variances[~home])
        hopeful = np.maximum(hopeful, np.minimum(misses, self._usual_miss))
        y[~home] = self.frame.goal + directions * hopeful[:, None]
        return self.frame.log_likelihood(y, points)

    def away(self, points: Array) -> Array:
        """Which points (n,) lie outside the region that the emulator knows."""
        return self.process.variance(self.frame.locate(points)) > self._home

    def choose(self, points: Array, count: int, fill: bool) -> Array:
        """`count` of the points, the most hopeful first; fewer if they suffice and not `fill`."""
        x = self.frame.locate(points)
        _, misses, sds = self._aim(x)
        gaps = np.maximum(misses - self._usual_miss, 0)
        batch = Batch(self.process, x, count)
        for turn in range(count):
            hope = _OPTIMISM * sds * np.sqrt(batch.variances) + self._usual_miss - gaps
            if not batch.take(hope, -np.inf if fill or not turn else 0):
                break
        return points[batch.chosen]

    def _aim(self, x: Array) -> tuple[Array, Array, Array]:
        """From the data to the predictions: direction (n, r), distance, and error along it."""
        offsets = self.process.mean(x) - self.frame.goal
        misses = np.maximum(np.linalg.norm(offsets, axis=1), 1e-300)
        directions = offsets / misses[:, None]
        return directions, misses, np.linalg.norm(directions @ self._shape.T, axis=1)


def _fit(emulator: Emulator) -> Process:
    frame, k = emulator.frame, emulator.frame.x.shape[1]
    x, y = frame.x[frame.apart], frame.y[frame.apart]
    size = max(float(np.mean(y**2) * y.shape[1]), 1e-6)
    length = Hyperprior.of(0.1, 30 * np.sqrt(k), np.sqrt(k), precision=1)
    amplitude = Hyperprior.of(size * 1e-6, size * 1e3, size * 0.5, precision=0.1)
    trend = Hyperprior.of(size * 1e-6, size * 10, size * (0.3 / k), precision=0.1)
    nugget = Hyperprior.of(size * 1e-9, size * 1e-4, size * 1e-6, precision=0.1)
    hyperpriors = [length] * k + [amplitude, trend, nugget]
    start = Covariance("matern-5/2", np.array([one.expected for one in hyperpriors]), k)
    covariance = most_likely([start], hyperpriors, x, y, steps=50, weight=min(2, y.shape[1]))
    noise = covariance.noise[0] + emulator.process.covariance.noise[-1]
    return Process(covariance, frame.x, frame.y, np.full(len(frame.x), noise))
