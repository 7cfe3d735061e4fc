"""The runs in the coordinates in which they are emulated."""

import numpy as np

from calibrum import Array, Likelihood, Problem
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.surrogates.gaussian_process import squeeze, stretch

_MOST_RUNS = 1000
_NEGLIGIBLE = 1e-3
"""An output direction is dropped if no run moves along it by this many noise sds."""
_LARGEST_OUTPUT = 1e100
_BLOW_UP = 1000
_SEPARATION = 0.25
"""Runs closer than this, in prior sds for each input, say the same about the prior as a whole."""


class Frame:
    """Successful runs, seen from the best one.

    `x` (n, k) are inputs in prior sds. `y` (n, r) are outputs in noise sds, along their principal
    directions. Outputs far beyond the usual are squeezed, so that a steep corner of the model
    cannot dominate.
    """

    def __init__(self, ledger: Ledger, likelihood: Likelihood, noise_draws: Array) -> None:
        """`noise_draws` (j, d) are points whose noise parameters are worth considering."""
        self.problem, self.likelihood = ledger.problem, likelihood
        inputs = ledger.inputs[ledger.ok]
        predicted = np.clip(ledger.predicted[ledger.ok], -_LARGEST_OUTPUT, _LARGEST_OUTPUT)
        best, self.reference = _best_run(self.problem, likelihood, inputs, predicted, noise_draws)
        scaled = self.problem.inputs.to_scaled(inputs)
        self.centre, self.offset = scaled[best], predicted[best]
        x, changes = scaled - self.centre, predicted - self.offset
        white = self.whiten(changes)
        distances = np.linalg.norm(white, axis=1)
        order = np.argsort(distances, kind="stable")
        apart = _thin(x, order)
        kept = order[np.sort(np.argsort(~apart[order], kind="stable")[:_MOST_RUNS])]
        self.x, self.apart = x[kept], apart[kept]
        """`apart` marks a subset of the runs with no two close together."""
        self.knee = _knee(distances[: 2 * x.shape[1] + 6], distances[apart])
        squeezed = squeeze(white[kept], self.knee)
        shrink = np.linalg.norm(squeezed, axis=1) / np.maximum(distances[kept], 1e-300)
        left, sizes, directions = np.linalg.svd(squeezed, full_matrices=False)
        rank = max(1, int((np.abs(left * sizes).max(axis=0) > _NEGLIGIBLE).sum()))
        self.y = left[:, :rank] * sizes[:rank]
        mixing = left[:, :rank].T * shrink / np.maximum(sizes[:rank, None], _NEGLIGIBLE / 10)
        self.basis = mixing @ changes[kept]
        """The change in the predicted observations (r, m) along each direction."""
        goal = self.whiten(likelihood.observed[None] - self.offset)[0] @ directions[:rank].T
        self.goal = squeeze(goal, self.knee)
        """Where the measurements lie, (r,)."""
        self.distances = np.linalg.norm(self.y, axis=1)
        self._on_basis = likelihood.on_basis(self.offset, self.basis)

    def locate(self, points: Array) -> Array:
        """The coordinates `x` of points (n, d)."""
        return self.problem.inputs.to_scaled(self.problem.inputs_of(points)) - self.centre

    def log_likelihood(self, y: Array, points: Array) -> Array:
        return self._on_basis(stretch(y, self.knee), points)

    def whiten(self, changes: Array) -> Array:
        """Changes of the predictions (n, m) in noise sds, linearised at the measurements."""
        observed = self.likelihood.observed

        whitener = self.likelihood.whitener(self.offset, self.reference)

        def residuals(change: Array) -> Array:
            return whitener(observed + change)

        zero = residuals(np.zeros((1, len(observed))))
        # Shrink each row to a step that is small beside the noise, yet large beside round-off.
        sizes = np.abs(changes).max(axis=1, keepdims=True)
        steps = changes / np.where(sizes > 0, sizes, 1)
        with np.errstate(all="ignore"):
            factor = np.full_like(sizes, 1e-6 * (np.abs(observed).max() or 1))
            for _ in range(3):
                moved = np.abs(residuals(steps * factor) - zero).max(axis=1, keepdims=True)
                factor *= np.where(moved > 0, 0.01 / moved, np.where(np.isnan(moved), 1e-4, 1))
        return (zero - residuals(steps * factor)) * (sizes / factor)


def _best_run(
    problem: Problem, likelihood: Likelihood, inputs: Array, predicted: Array, noise_draws: Array
) -> tuple[int, Array]:
    """The run of highest posterior density, and a point with the noise values that suit it."""
    log_prior = problem.inputs.log_density_scaled(problem.inputs.to_scaled(inputs))
    reference = np.median(noise_draws, axis=0)
    inferred = problem.prior.dimension > problem.inputs.dimension
    for _ in range(1 + inferred):
        fits = likelihood(predicted, np.tile(reference, (len(inputs), 1)))
        best = int(np.argmax(np.nan_to_num(fits, nan=-np.inf) + np.maximum(log_prior, -1e100)))
        if inferred:
            alone = likelihood.on_basis(predicted[best], np.zeros((1, predicted.shape[1])))
            fits = alone(np.zeros((len(noise_draws), 1)), noise_draws)
            reference = noise_draws[np.argmax(np.nan_to_num(fits, nan=-np.inf))]
    return best, reference


def _knee(first: Array, apart: Array) -> float:
    """The distance from the best run, in noise sds, beyond which outputs are squeezed.

    It is twice that of a usual run among the `first`, which cover the prior. If those span many
    orders of magnitude, a usual run has blown up too, and the nearest one `apart` sets the scale.
    """
    usual, large = np.quantile(first, [0.5, 0.9])
    knee = max(2 * usual, 10)
    if large > _BLOW_UP * usual:
        knee = min(knee, max(100, 10 * np.sort(apart)[:2].max()))
    return float(knee)


def _thin(x: Array, order: Array) -> Array:
    """Mark, in the given order, each run that is not close to one already marked."""
    marked, free = np.zeros(len(x), dtype=bool), np.ones(len(x), dtype=bool)
    for index in order:
        if free[index] and marked.sum() < _MOST_RUNS // 3:
            marked[index] = True
            free &= np.mean((x - x[index]) ** 2, axis=1) > _SEPARATION**2
    return marked
