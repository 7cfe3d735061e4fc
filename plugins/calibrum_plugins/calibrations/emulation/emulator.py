"""The emulator that is accurate where the posterior lies."""

from functools import cached_property

import numpy as np

from calibrum import Array, FittedSurrogate
from calibrum_plugins.calibrations.emulation.frame import Frame
from calibrum_plugins.numerics.kriging import Covariance, Hyperprior, Process, most_likely
from calibrum_plugins.surrogates.gaussian_process import USUAL_KERNELS, GaussianProcess, Kriging

_TUNING_RUNS = 400


class Emulator:
    """A Gaussian process of the frame's outputs.

    It need not pass through far-off runs: each has a noise in proportion to its distance from the
    best run, besides the noise of the solver itself. Both are fitted.
    """

    def __init__(self, frame: Frame, previous: "Emulator | None", twins: Array) -> None:
        """`twins` (j, m) are differences between repeated runs, which bound the solver's noise."""
        self.frame = frame
        patterns = np.column_stack([frame.distances**2, np.ones(len(frame.x))])
        noise = np.sum(frame.whiten(twins) ** 2) / (2 * len(twins)) if len(twins) else None
        covariance = _tune(
            frame, patterns, previous.process.covariance if previous else None, noise
        )
        self.process: Process = Process(covariance, frame.x, frame.y, patterns @ covariance.noise)

    def log_likelihood(self, points: Array) -> Array:
        """The emulated log-likelihood (n,) at points (n, d)."""
        return self.frame.log_likelihood(self.process.mean(self.frame.locate(points)), points)

    @cached_property
    def surrogate(self) -> FittedSurrogate:
        """The map from inputs (n, k) to predicted observations (n, m)."""
        frame, prior = self.frame, self.frame.problem.inputs
        spread = np.ones(prior.dimension)
        kriging = Kriging(
            prior, frame.centre, spread, frame.offset, [self.process], frame.basis, frame.knee
        )
        return FittedSurrogate(GaussianProcess(), prior, kriging)

    def error_shape(self, near: float) -> Array:
        """`Process.error_shape` (j, r), from the runs within `near` of the best."""
        count = max(int((self.frame.distances <= near).sum()), 2 * self.frame.x.shape[1] + 2)
        return self.process.error_shape(slice(count))


def _tune(
    frame: Frame, patterns: Array, previous: Covariance | None, noise: float | None
) -> Covariance:
    k = frame.x.shape[1]
    size = max(float(np.mean(frame.distances[frame.apart] ** 2)), 1e-6)
    length = Hyperprior.of(1e-3, 300, 2 * k**0.5, precision=0.3)
    amplitude = Hyperprior.of(1e-10 * size, 1e4 * size, size, precision=0.01)
    trend = Hyperprior.of(1e-8 * size, 1e2 * size, size / k, precision=0.03)
    far_noise = Hyperprior.of(1e-12, 0.1, 1e-4, precision=0.01)
    own_noise = Hyperprior.of(1e-8, max(size, 1.0), 1e-6, precision=0.002)
    if noise is not None:
        # With one output, two differences can be far too small by chance.
        room, seen = np.log(10) + 5 / frame.y.shape[1], np.log(max(noise, 1e-8))
        low = max(seen - np.log(10), own_noise.low)
        own_noise = own_noise._replace(low=low, high=seen + room, expected=seen)
    hyperpriors = [length] * k + [amplitude, trend, far_noise, own_noise]
    expected = np.array([hyperprior.expected for hyperprior in hyperpriors])
    rows = np.argsort(~frame.apart, kind="stable")[:_TUNING_RUNS]
    # The likelihood has several optima: a short smooth scale, a rough kernel and noise can each
    # explain a misfit. Try them all while that is cheap, and one beside the last winner after.
    starts = [Covariance(kernel, expected, k) for kernel in USUAL_KERNELS]
    starts.append(Covariance(USUAL_KERNELS[0], np.r_[expected[:-2], np.log([1e-2, 1e-2])], k))
    if previous and len(rows) > 100:
        other = USUAL_KERNELS[previous.kernel == USUAL_KERNELS[0]]
        starts = [[*starts, Covariance(other, previous.logs, k)][len(frame.x) * 7 // 3 % 4]]
    starts = [previous, *starts] if previous else starts
    x, y = frame.x[rows], frame.y[rows]
    return most_likely(starts, hyperpriors, x, y, steps=40, patterns=patterns[rows], weight=3)
