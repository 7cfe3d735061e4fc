"""Weighted least squares, plain and with an l1 penalty, for many outputs at once."""

import numpy as np

from calibrum import Array

_MOST_STEPS = 5000


def weighted_least_squares(terms: Array, y: Array, weights: Array) -> Array:
    """The v (p, m) that minimises sum_j w_j (y_j - terms_j v)^2, for terms (n, p) and y (n, m)."""
    from scipy.linalg import lstsq

    root = np.sqrt(weights)[:, None]
    return lstsq(root * terms, root * y, cond=1e-12, lapack_driver="gelsy")[0]


def weighted_lasso(terms: Array, y: Array, weights: Array, penalty: Array | float) -> Array:
    """The v (p, m) that minimises sum_j w_j (y_j - terms_j v)^2 + penalty |v|_1 for each output.

    The first term is the constant, and is not penalised. `penalty` is a number or (m,). The
    method is ADMM (Boyd et al. 2011), whose one factorisation serves every step and output.
    """
    share = weights / weights.sum()
    term_means, y_means = share @ terms[:, 1:], share @ y
    root = np.sqrt(weights)[:, None]
    columns = root * (terms[:, 1:] - term_means)
    norms = np.linalg.norm(columns, axis=0)
    norms[norms == 0] = 1
    columns /= norms
    slopes = _admm(
        columns.T @ columns, columns.T @ (root * (y - y_means)), penalty / (2 * norms[:, None])
    )
    slopes /= norms[:, None]
    return np.vstack([y_means - term_means @ slopes, slopes])


def _admm(gram: Array, correlations: Array, thresholds: Array) -> Array:
    """Minimise v'Gv/2 - c'v + sum(thresholds |v|), column by column."""
    if not len(gram):
        return correlations
    spectrum, axes = np.linalg.eigh(gram)
    step = np.sqrt(max(spectrum[0], 1e-4) * max(np.median(spectrum), 1e-2))
    solve = (axes / (spectrum + step)) @ axes.T
    seen = spectrum > 1e-12 * spectrum[-1]
    sparse = (axes[:, seen] / spectrum[seen]) @ (axes[:, seen].T @ correlations)
    dual = np.zeros_like(sparse)
    bound = thresholds / step
    tolerance = 1e-4 * bound.mean(axis=0) + 1e-12 * np.abs(sparse).max(axis=0)
    for _ in range(_MOST_STEPS):
        smooth = solve @ (correlations + step * (sparse - dual))
        shifted = 1.6 * smooth - 0.6 * sparse + dual  # Over-relaxation speeds it up.
        dual = np.clip(shifted, -bound, bound)
        previous, sparse = sparse, shifted - dual
        if (np.abs(sparse - previous) + np.abs(sparse - smooth) <= tolerance).all():
            break
    return sparse
