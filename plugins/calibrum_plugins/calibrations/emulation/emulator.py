"""The emulator that is accurate where the posterior lies."""

from functools import cached_property

import numpy as np

from calibrum import Array, FittedSurrogate
from calibrum_plugins.calibrations.emulation.frame import Frame
from calibrum_plugins.numerics.kernels import KernelName
from calibrum_plugins.numerics.kriging import Covariance, Process, Search, most_likely
from calibrum_plugins.surrogates.gaussian_process import GaussianProcess, Kriging

_TUNING_RUNS = 400
_KERNELS: tuple[KernelName, ...] = ("squared-exponential", "matern-5/2")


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
        """A matrix (j, r) that turns j standard normals into an error of unit predicted variance.

        It comes from the left-out errors of the runs within `near` of the best, so it also
        corrects the size of the predicted variance there.
        """
        errors, variances = self.process.left_out
        count = max(int((self.frame.distances <= near).sum()), 2 * self.frame.x.shape[1] + 2)
        shape = (errors / np.sqrt(variances)[:, None])[:count]
        shape = np.linalg.qr(shape / np.sqrt(len(shape)), mode="r")
        return shape / np.clip(np.linalg.norm(shape), 1e-300, 1)


def _tune(
    frame: Frame, patterns: Array, previous: Covariance | None, noise: float | None
) -> Covariance:
    k = frame.x.shape[1]
    size = max(float(np.mean(frame.distances[frame.apart] ** 2)), 1e-6)
    lengths = np.log([[1e-3], [300.0], [2 * k**0.5]]) * np.ones(k)
    others: list[list[float]] = [
        [1e-10 * size, 1e-8 * size, 1e-12, 1e-8],
        [1e4 * size, 1e2 * size, 0.1, max(size, 1.0)],
        [size, size / k, 1e-4, 1e-6],
    ]
    low, high, expected = np.hstack([lengths, np.log(others)])
    if noise is not None:
        # With one output, two differences can be far too small by chance.
        room = np.log(10) + 5 / frame.y.shape[1]
        expected[-1] = np.log(max(noise, 1e-8))
        low[-1], high[-1] = max(expected[-1] - np.log(10), low[-1]), expected[-1] + room
    search = Search(low, high, expected, np.r_[np.full(k, 0.3), 0.01, 0.03, 0.01, 0.002], 3)
    rows = np.argsort(~frame.apart, kind="stable")[:_TUNING_RUNS]
    data = frame.x[rows], frame.y[rows], patterns[rows]
    # The likelihood has several optima: a short smooth scale, a rough kernel and noise can each
    # explain a misfit. Try them all while that is cheap, and one beside the last winner after.
    starts = [Covariance(kernel, expected, k) for kernel in _KERNELS]
    starts.append(Covariance(_KERNELS[0], np.r_[expected[:-2], np.log([1e-2, 1e-2])], k))
    if previous and len(rows) > 100:
        other = _KERNELS[previous.kernel == _KERNELS[0]]
        starts = [[*starts, Covariance(other, previous.logs, k)][len(frame.x) * 7 // 3 % 4]]
    fits = [most_likely(start, search, *data, 40) for start in filter(None, [previous, *starts])]
    return min(fits, key=lambda fit: fit[1])[0]
