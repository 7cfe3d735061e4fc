"""Cut a cloud of points into pieces that each look normal: modes, or stretches of a ridge."""

import numpy as np

from calibrum import Array
from calibrum_plugins.population.covariance import regularised

# This depth bounds the size of a mixture, and so the cost of its density.
_DEEPEST = 9
# A cut pays this many nats besides Akaike's penalty, since the best of many planes gains by chance.
_SELECTION_PENALTY = 12
# A cut that loses this many nats a point is too poor for further cuts to be tried.
_HOPELESS_LOSS = 0.1
# Cutting a normal cloud in two loses 0.19 nats a point, which overlapping components win back.
_OVERLAP_CREDIT = 0.12


def cluster(positions: Array) -> list[Array]:
    """The rows of the positions (n, d) that make up each piece."""
    return _best_tree(positions, np.arange(len(positions)), _DEEPEST, patience=2)[1]


def _best_tree(
    positions: Array, rows: Array, depth: int, patience: int
) -> tuple[float, list[Array]]:
    """The gain in penalised log-likelihood from the best cuts, and the pieces that they leave.

    A row of many modes gains nothing from its first cuts, so `patience` poor cuts are tried too.
    """
    count, dimension = len(rows), positions.shape[1]
    smallest = 2 * dimension + 6  # A piece needs well over d points to have a covariance.
    if depth == 0 or count < 2 * smallest:
        return 0.0, [rows]
    gain, left = _best_cut(positions[rows], smallest)
    penalty = (dimension + 1) * (dimension + 2) / 2 + _SELECTION_PENALTY
    gain -= penalty
    if gain < 0:
        patience -= 1
    if patience == 0 or gain < -_HOPELESS_LOSS * count:
        return 0.0, [rows]
    (first, before), (second, after) = (
        _best_tree(positions, rows[side], depth - 1, patience) for side in (left, ~left)
    )
    gain += first + second
    return (gain, before + after) if gain > 0 else (0.0, [rows])


def _best_cut(positions: Array, smallest: int) -> tuple[float, Array]:
    """The plane that gains most when each side gets its own normal: its gain, and one side."""
    count = len(positions)
    centred = positions - positions.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / count)
    white = centred @ (axes / np.sqrt(np.maximum(variances, 1e-15 * variances[-1] + 1e-28)))
    weighted = white * np.einsum("nd,nd->n", white, white)[:, None]
    _, by_kurtosis = np.linalg.eigh(weighted.T @ white)
    directions = np.stack([by_kurtosis[:, 0], by_kurtosis[:, -1], weighted.mean(axis=0)])
    # A lattice of modes looks alike in every direction to those moments, but not along an axis.
    squares = centred**2
    flattest = np.argmin((squares**2).sum(axis=0) / (squares.sum(axis=0) ** 2 + 1e-300))
    axis = centred[:, flattest] / np.sqrt(squares[:, flattest].mean() + 1e-300)
    along = np.vstack([directions @ white.T, white[:, -1], axis])
    sides = np.vstack([along <= 0, along <= _gaps(along, smallest)[:, None]])
    sides = sides[np.abs(sides.sum(axis=1) - count / 2) <= count / 2 - smallest]
    if not len(sides):
        return -np.inf, along[0] <= 0
    both = np.vstack([sides, ~sides])
    sizes = both.sum(axis=1)
    means = both @ white / sizes[:, None]
    squares = np.stack([(part := white[side]).T @ part for side in sides])
    squares = np.concatenate([squares, white.T @ white - squares]) / sizes[:, None, None]
    _, volumes = np.linalg.slogdet(regularised(squares - means[:, :, None] * means[:, None, :]))
    gains = (sizes * (np.log(sizes / count) - volumes / 2)).reshape(2, -1).sum(axis=0)
    gains += _OVERLAP_CREDIT * 2 * sizes.reshape(2, -1).min(axis=0)
    return gains.max(), sides[gains.argmax()]


def _gaps(along: Array, smallest: int) -> Array:
    """For each row, the threshold at which two normals fit best (Kittler and Illingworth 1986)."""
    ordered = np.sort(along, axis=1)
    count = ordered.shape[1]
    sizes = np.arange(smallest, count - smallest + 1)

    def cost(values: Array) -> Array:
        mean, square = (np.cumsum(v, axis=1)[:, sizes - 1] / sizes for v in (values, values**2))
        return sizes * np.log(np.maximum(square - mean**2, 1e-14) / sizes**2)

    best = np.argmin(cost(ordered) + cost(ordered[:, ::-1])[:, ::-1], axis=1)
    return ordered[np.arange(len(ordered)), sizes[best] - 1]
