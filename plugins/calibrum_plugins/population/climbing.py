"""Climb from many starts at once to the nearest peaks, in few batches of evaluations."""

import numpy as np

from calibrum import Array
from calibrum_plugins.population.target import Target, Walkers

# A forward difference is most accurate near the square root of the rounding error.
_DIFFERENCE = 1e-7
# These multiples of a step are tried in one batch, in place of a line search.
_STEP_LENGTHS = np.array([5, 1, 0.2, 0.02])
# Steps are short beside the prior's spread of 1, so that a climb stays in its own mode.
_LONGEST_STEP = 0.5
# A climb need only tell which mode it is in, so it ends after two steps that gain fewer nats.
_LEAST_GAIN = 0.01


def climb(target: Target, starts: Walkers, covariance: Array) -> Walkers:
    """BFGS with forward differences.

    `covariance` (d, d) is the first guess at each inverse Hessian.
    """
    count, dimension = starts.positions.shape
    positions, densities = starts.positions.copy(), starts.log_density()
    inverses = np.tile(covariance, (count, 1, 1))
    gradients = _gradients(target, positions, densities)
    damping, stalls = np.ones(count), np.zeros(count)
    for _ in range(100 + 5 * dimension):
        if not (live := np.flatnonzero(stalls < 2)).size:
            break
        direction = np.einsum("sij,sj->si", inverses[live], gradients[live])
        length = np.abs(direction).max(axis=1) + 1e-300
        longest = np.minimum(_LONGEST_STEP / length, _STEP_LENGTHS[0])[:, None]
        factors = np.minimum(longest, np.minimum(_STEP_LENGTHS[0] * longest, 1) * _STEP_LENGTHS)
        steps = direction[:, None] * (damping[live, None] * factors)[..., None]
        gains = _log_densities(target, positions[live, None] + steps) - densities[live, None]
        step, gain = steps[np.arange(len(live)), gains.argmax(axis=1)], gains.max(axis=1)
        stalls[live] = np.where(gain > _LEAST_GAIN, 0, stalls[live] + 1)
        damping[live] = np.where(gain > 0, 1, damping[live] * 1e-3)
        moved, step = live[gain > 0], step[gain > 0]
        positions[moved] += step
        densities[moved] += gain[gain > 0]
        new = _gradients(target, positions[moved], densities[moved])
        inverses[moved] = _updated(inverses[moved], step, gradients[moved] - new)
        gradients[moved] = new
    return target.at(positions)


def shape_of_peak(target: Target, position: Array) -> Array:
    """The Cholesky factor (d, d) of a normal approximation at a peak, no wider than the prior.

    Second differences are taken again in the frame that they give, until they span about one
    standard deviation, so that kinks and rounding matter little.
    """
    dimension = len(position)
    first, second = np.triu_indices(dimension)
    frame = 1e-4 * np.eye(dimension)
    for _ in range(3):
        offsets = np.vstack([np.zeros(dimension), (frame.T[first] + frame.T[second]) / 2])
        sums = _log_densities(target, position + np.stack([offsets, -offsets])).sum(axis=0)
        along = np.empty((dimension, dimension))
        along[first, second] = along[second, first] = np.clip(sums[0] - sums[1:], -1e8, 1e8)
        hessian = 2 * along - np.add.outer(np.diag(along), np.diag(along)) / 2
        curvatures, axes = np.linalg.eigh(hessian)
        frame = frame @ axes / np.sqrt(np.maximum(np.abs(curvatures), 1e-4))
        axes, widths, _ = np.linalg.svd(frame)
        frame = axes * np.clip(widths, 1e-12, 1)
    factor = np.transpose(np.linalg.qr(frame.T, mode="r"))
    return factor * np.sign(np.diag(factor))


def _log_densities(target: Target, positions: Array) -> Array:
    flat = positions.reshape(-1, positions.shape[-1])
    return target.at(flat).log_density().reshape(positions.shape[:-1])


def _gradients(target: Target, positions: Array, densities: Array) -> Array:
    beside = positions[:, None] + _DIFFERENCE * np.eye(positions.shape[1])
    gradients = (_log_densities(target, beside) - densities[:, None]) / _DIFFERENCE
    return np.where(np.abs(gradients) < 1e100, gradients, 0)


def _updated(inverses: Array, steps: Array, changes: Array) -> Array:
    """The BFGS update of inverse Hessians (s, d, d), skipped where the curvature is wrong."""
    curvature = np.einsum("si,si->s", steps, changes)
    weighted = steps / np.where(curvature > 1e-12, curvature, np.inf)[:, None]
    keep = np.eye(steps.shape[1]) - weighted[:, :, None] * changes[:, None, :]
    return keep @ inverses @ keep.mT + weighted[:, :, None] * steps[:, None, :]
