"""A Riemannian trust region on the manifold of subspaces (Absil, Baker & Gallivan 2007)."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from calibrum import Array

Objective: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""An orthonormal basis (k, r) to a value and its Euclidean gradient. It must be analytic, since
its Hessian is taken by a complex step."""

_MOST_STEPS = 300
_STEP = 1e-30


def minimise(objective: Objective, start: Array, tolerance: float = 1e-10) -> Array:
    """An orthonormal basis of a locally best subspace, reached from the orthonormal `start`."""
    basis, radius = start, 0.1
    value, gradient = objective(basis)
    for _ in range(_MOST_STEPS):
        hessian = partial(_hessian, objective, basis, gradient)
        slope = _tangent(basis, gradient)
        step = _truncated_newton(hessian, slope, radius)
        promised = -np.vdot(step, slope + hessian(step) / 2)
        if promised < tolerance * max(1.0, abs(float(value))):
            break
        trial = np.linalg.qr(basis + step)[0]
        trial_value, trial_gradient = objective(trial)
        delivered = (value - trial_value) / promised
        if delivered < 0.25:
            radius = float(np.linalg.norm(step)) / 4
        elif delivered > 0.75:
            radius = min(2 * radius, np.pi / 2)
        if delivered > 0.1:
            basis, value, gradient = trial, trial_value, trial_gradient
    return basis


def _tangent(basis: Array, matrix: Array) -> Array:
    return matrix - basis @ (basis.T @ matrix)


def _hessian(objective: Objective, basis: Array, gradient: Array, direction: Array) -> Array:
    change = objective(basis + 1j * _STEP * direction)[1].imag / _STEP
    return _tangent(basis, change - direction @ (basis.T @ gradient))


def _truncated_newton(hessian: Callable[[Array], Array], slope: Array, radius: float) -> Array:
    """Steihaug's conjugate gradients: Newton's step, cut short at the edge of the trust region."""
    step, residual, direction = np.zeros_like(slope), slope, -slope
    square = np.vdot(slope, slope)
    enough = square * min(float(square), 0.01)
    for _ in range(slope.size):
        if square <= enough:
            break
        bent = hessian(direction)
        curvature = np.vdot(direction, bent)
        if curvature <= 0 or np.linalg.norm(step + square / curvature * direction) >= radius:
            unit = direction / np.linalg.norm(direction)
            along = np.vdot(step, unit)
            return step + (np.sqrt(along**2 + radius**2 - np.vdot(step, step)) - along) * unit
        step, residual = step + square / curvature * direction, residual + square / curvature * bent
        square, before = np.vdot(residual, residual), square
        direction = square / before * direction - residual
    return step
