"""How far an emulator's error could move the posterior, and whether fresh runs bear that out."""

import numpy as np

from calibrum import Array, Check, Limits
from calibrum_plugins.calibrations.emulation.emulator import Emulator

_DRAWS = 400
_PATHS = 24
_SHIFT = 0.03
"""The `disturbance` that an accurate emulator may expect: a fifth of what counts as wrong."""
_SCATTER = 0.3
"""The error in the log-likelihood that it may expect."""


def disturbance(draws: Array, errors: Array) -> Array:
    """How far errors (..., n) in the log-likelihood move draws (n, d).

    It is the largest change of a mean, in sds, or relative change of an sd.
    """
    scores = (draws - draws.mean(axis=0)) / np.maximum(draws.std(axis=0), 1e-300)
    errors = np.nan_to_num(errors, nan=-np.inf, neginf=-1e300, posinf=1e300)
    weights = np.exp(errors - errors.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    means = weights @ scores
    sds = np.sqrt(np.maximum(weights @ scores**2 - means**2, 0))
    return np.maximum(np.abs(means), np.abs(sds - 1) * scores.std(axis=0)).max(axis=-1)


class Forecast:
    """What an emulator itself expects of its error at posterior draws (n, d)."""

    def __init__(
        self, emulator: Emulator, draws: Array, surprises: list[float], rng: np.random.Generator
    ) -> None:
        """An emulator that has lately been surprised must leave that much more margin."""
        self.emulator, self._rng = emulator, rng
        frame, process = emulator.frame, emulator.process
        some = draws[rng.permutation(len(draws))[:_DRAWS]]
        x = frame.locate(some)
        y = process.mean(x)
        self._shape = emulator.error_shape(2 * np.linalg.norm(y, axis=1).max())
        spreads, axes = np.linalg.eigh(process.joint(x, x))
        useful = spreads > 1e-4 * spreads[-1]
        errors = self._errors(some, y, axes[:, useful] * np.sqrt(spreads[useful]))
        self.scatter = float(np.sqrt(np.mean(errors.var(axis=1))))
        """The sd of the log-likelihood's error over the posterior."""
        # With so few draws, errors that are unrelated to position would show a shift too.
        shifts = disturbance(some, np.stack([errors, rng.permuted(errors, axis=1)]))
        real, chance = np.mean(shifts**2, axis=1)
        self.shift = float(np.sqrt(max(real - chance, real / 10)))
        """The `disturbance` to expect from that error."""
        margin = np.clip(max(surprises[-3:], default=1), 1, 4)
        self.accurate = self.shift * margin <= _SHIFT and self.scatter <= _SCATTER
        self.nearly = self.within(2)

    def within(self, slack: float) -> bool:
        """Whether the expected error is at most this multiple of what is wanted."""
        return self.shift <= slack * _SHIFT and self.scatter <= slack * _SCATTER

    def compare(self, points: Array, predicted: Array) -> tuple[Check, float, bool]:
        """Set the solver's predictions (n, m) at points (n, d) against the emulator's.

        Returns the check, its rms error over the one expected, and whether the emulator passed.
        """
        frame, process = self.emulator.frame, self.emulator.process
        x = frame.locate(points)
        y = process.mean(x)
        errors = frame.likelihood(predicted, points) - frame.log_likelihood(y, points)
        errors = np.nan_to_num(errors, nan=-1e100, neginf=-1e100)
        noise = process.covariance.noise[-1]
        each = np.sqrt(process.variance(x) + process.covariance.noise[0] * (y**2).sum(1) + noise)
        expected = np.mean(self._errors(points, y, np.diag(each)) ** 2)
        from_noise = np.mean(self._errors(points, y, np.sqrt(noise) * np.eye(len(x))) ** 2)
        actual = np.mean(errors**2)
        surprise = float(np.sqrt(actual / max(expected, 1e-12)))
        error = float(np.sqrt(max(actual - 2 * from_noise, 0)))
        # The check runs are the least known points, so they may err by more than the average
        # draw does, provided that the emulator saw that coming.
        foreseen = surprise < 3 and self.within(1.5 / max(1, surprise))
        limit = max(3 * np.sqrt(expected) if foreseen else 0, Limits.LOG_LIKELIHOOD)
        check = Check(frame.problem.inputs_of(points), error, limit)
        return check, surprise, check.passed and (foreseen or self.nearly)

    def _errors(self, points: Array, y: Array, factor: Array) -> Array:
        """Errors (paths, n) of the log-likelihood, given a factor (n, j) of the covariance."""
        frame = self.emulator.frame
        normals = self._rng.standard_normal((_PATHS, factor.shape[1], len(self._shape)))
        outputs = (y + factor @ normals @ self._shape).reshape(-1, y.shape[1])
        changed = frame.log_likelihood(outputs, np.tile(points, (_PATHS, 1)))
        errors = changed.reshape(_PATHS, -1) - frame.log_likelihood(y, points)
        return np.clip(np.nan_to_num(errors, nan=-1e50), -1e50, 1e50)
