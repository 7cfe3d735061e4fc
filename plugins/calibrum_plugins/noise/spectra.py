"""A stationary kernel's eigenvectors, along which its likelihood is a sum over its rank."""

import numpy as np

from calibrum import Array
from calibrum_plugins.numerics.kernels import Kernel

_LOG_STEP = 0.1
_STENCIL = np.arange(-2, 4)


class Spectra:
    """The kernel K in units of the noise sds (m,). Each length is decomposed when first needed."""

    def __init__(self, kernel: Kernel, along: Array, sd: Array) -> None:
        self._kernel, self._along, self._sd = kernel, along, sd
        self._known: dict[float, tuple[Array, Array]] = {}

    def at(self, length: float) -> tuple[Array, Array]:
        """The eigenvalues (rank,) that are more than rounding error, and their vectors (m, rank)."""
        if length not in self._known:
            matrix = self._kernel.matrix(self._along, self._along, length)
            values, vectors = np.linalg.eigh(matrix / np.outer(self._sd, self._sd))
            kept = values > 1e-14 * values[-1]
            self._known[length] = values[kept], vectors[:, kept]
        return self._known[length]

    def change(self, residuals: Array, ratios: Array, length: float) -> Array:
        """The `added_deviance` (n,) of ratios (n,) times K, for residuals (n, m)."""
        values, vectors = self.at(length)
        return added_deviance((residuals @ vectors) ** 2, ratios[:, None] * values)

    def interpolated_change(self, residuals: Array, ratios: Array, lengths: Array) -> Array:
        """`change` for a length (n,) each, by a quintic through fixed lengths 10% apart."""
        below, share = np.divmod(np.log(lengths) / _LOG_STEP, 1)
        weights = np.vander(share, len(_STENCIL)) @ np.linalg.inv(np.vander(_STENCIL))
        nodes, total = below[:, None] + _STENCIL, np.zeros(len(residuals))
        for node in np.unique(nodes):
            rows, columns = np.nonzero(nodes == node)
            change = self.change(residuals[rows], ratios[rows], np.exp(node * _LOG_STEP))
            total[rows] += weights[rows, columns] * change
        return total


def added_deviance(squares: Array, gains: Array) -> Array:
    """How -2 log L changes when variances of 1 grow by `gains`, given the squared residuals."""
    explained = np.einsum("...i,...i->...", squares, gains / (1 + gains))
    return np.einsum("...i->...", np.log1p(gains)) - explained
