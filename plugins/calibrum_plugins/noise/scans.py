"""A discrepancy's likelihood at many hyperparameters, with no factorisation for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from calibrum import Array, Values
from calibrum_plugins.noise.discrepancy import DiscrepancyMisfit
from calibrum_plugins.noise.spectra import MOST_TERMS, Terms

Scan: TypeAlias = Callable[[Array, Array, Array], Array]
"""Rows (n,) of a batch, amplitudes (n, c) and indices (n, c) of shapes, to results (n, c).
The amplitudes and indices may have one row for all."""


class Scanner(ABC):
    """One table, with a list of shapes (lengths or centres) that its kernel may take."""

    def __init__(self, misfit: DiscrepancyMisfit, shapes: Array) -> None:
        self.misfit, self.shapes = misfit, shapes

    @staticmethod
    def of(misfit: DiscrepancyMisfit, shapes: Array) -> "Scanner":
        return (_Trend if misfit.noise.is_trend else _Stationary)(misfit, shapes)

    def scan(self, predicted: Array, values: Values) -> Scan:
        """Prepare to find log-likelihoods of predictions (n, m)."""
        residuals, variance, deviance = self.misfit.without_discrepancy(predicted, values)
        change, plain = self._change(residuals, variance), deviance[:, None]
        return lambda rows, *trials: -0.5 * (plain[rows] + change(rows, *trials))

    @abstractmethod
    def _change(self, residuals: Array, variance: Array) -> Scan:
        """What the discrepancy adds to -2 log L, for residuals in units of the noise.

        `variance` is that of a sampled sigma, (n, 1), or else 1, (1, 1).
        """


class _Stationary(Scanner):
    """Projects a batch on the eigenvectors of each length that the search comes to."""

    def _change(self, residuals: Array, variance: Array) -> Scan:
        assert self.misfit.spectra
        terms_at, most = self.misfit.spectra.terms(residuals), MOST_TERMS
        values, counts = np.zeros((2, len(self.shapes), most))
        squares = np.zeros((len(self.shapes), len(residuals), most))
        ranks = np.zeros(len(self.shapes), dtype=int)

        def change(rows: Array, amplitudes: Array, shapes: Array) -> Array:
            for i in np.unique(shapes[ranks[shapes] == 0]):
                terms = terms_at(float(self.shapes[i]))
                ranks[i] = rank = len(terms.values)
                values[i, :rank], counts[i, :rank], squares[i, :, :rank] = terms
            j = slice(ranks[shapes].max())
            terms = Terms(values[shapes, j], counts[shapes, j], squares[shapes, rows[:, None], j])
            return terms.added_deviance(
                amplitudes**2 / (variance[rows] if len(variance) > 1 else variance)
            )

        return change


class _Trend(Scanner):
    """The kernel is s^2 a a' + (x - c a)(x - c a)' + R R', where a is a column of ones.

    Only x, the coordinate along the diagonal, sees the centre c. R holds the rest of them and
    joins the noise; the other two terms follow from Woodbury's identity.
    """

    def _change(self, residuals: Array, variance: Array) -> Scan:
        sd = self.misfit.sd
        along = self.misfit.along.reshape(len(sd), -1)
        diagonal, stretch = along.mean(axis=1), np.sqrt(along.shape[1])
        rest, sizes, _ = np.linalg.svd(
            (along - diagonal[:, None]) / sd[:, None], full_matrices=False
        )
        gains, middle = sizes**2 / variance, diagonal.mean()

        def inner(left: Array, right: Array) -> Array:
            product = _dot(left, right) - _dot(left @ rest * gains / (1 + gains), right @ rest)
            return np.broadcast_to(product, len(residuals))[:, None]

        a = 1 / (sd * np.sqrt(variance))
        x, r = stretch * (diagonal - middle) * a, residuals
        products = np.array([inner(*pair) for pair in ((a, a), (a, x), (x, x), (r, a), (r, x))])
        from_rest = (np.log1p(gains).sum(axis=1) - _dot(r, r))[:, None] + inner(r, r)

        def change(rows: Array, amplitudes: Array, shapes: Array) -> Array:
            aa, ax, xx, ra, rx = products[:, rows]
            s2, c = amplitudes**2, stretch * (self.shapes[shapes] - middle)
            determinant = 1 + xx - 2 * c * ax + c * c * aa + s2 * (aa + aa * xx - ax**2)
            explained = (rx - c * ra) ** 2 + s2 * (ra**2 * (1 + xx) - 2 * ra * rx * ax + rx**2 * aa)
            return from_rest[rows] + np.log(determinant) - explained / determinant

        return change


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...i,...i->...", left, right)
