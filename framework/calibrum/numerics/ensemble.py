"""Many realisations of an output, held as factors when the whole array would be too large."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.numerics.batching import IN_CACHE, batches

_ROUND_OFF = 1e-12


@dataclass(frozen=True)
class Ensemble:
    """n realisations of m values: `offset + factors @ basis`, or `factors` with no basis."""

    factors: Array
    """Shape (n, r)."""
    basis: Array | None = None
    """Shape (r, m)."""
    offset: Array | float = 0.0
    """Shape (m,)."""

    def __len__(self) -> int:
        return len(self.factors)

    @property
    def size(self) -> int:
        """The number of values, m."""
        return (self.factors if self.basis is None else self.basis).shape[1]

    def values(self) -> Array:
        """The whole array (n, m)."""
        return self.factors if self.basis is None else self.offset + self.factors @ self.basis

    def rows(self, chosen: Array | slice) -> "Ensemble":
        """Some of the realisations."""
        return Ensemble(self.factors[chosen], self.basis, self.offset)

    def columns(self, chosen: Array | slice) -> "Ensemble":
        """Some of the values."""
        if self.basis is None:
            return Ensemble(self.factors[:, chosen])
        offset = np.broadcast_to(self.offset, self.size)
        return Ensemble(self.factors, self.basis[:, chosen], offset[chosen])

    def sum_of_squares(self) -> Array:
        """The sum (m,) over the realisations of their squares, leaving the offset out."""
        rows = self.factors
        if self.basis is not None:
            rows = np.linalg.qr(rows, mode="r") @ self.basis
        return np.einsum("nm,nm->m", rows, rows)

    def map(self, statistic: Callable[[Array], Tree]) -> Tree:
        """Apply a function to blocks (k, n) of k values each, and join its arrays (..., k)."""
        offset = np.broadcast_to(self.offset, self.size)
        across = self.factors.T
        parts = []
        for part in batches(self.size, len(self), IN_CACHE):
            if self.basis is None:
                block = np.array(across[part], order="C")
            else:
                block = self.basis[:, part].T @ across
                block += offset[part, None]
            parts.append(statistic(block))
        return _join(parts)


@dataclass(frozen=True)
class Expansion:
    """An output of m values as its mean plus p terms that are orthonormal under the prior."""

    mean: Array
    terms: Ensemble
    """The p rows of coefficients."""
    degrees: Array | None
    """The degree (p, d) of each term in each input, if terms are products over the inputs."""


def _join(parts: list[Tree]) -> Tree:
    return {
        key: _join([part[key] for part in parts])
        if isinstance(first, dict)
        else np.concatenate([part[key] for part in parts], axis=-1)
        for key, first in parts[0].items()
    }


def varies(mean: Array, variance: Array) -> Array:
    """Where a variance is more than the round-off of numbers of the mean's size."""
    return np.sqrt(np.maximum(variance, 0)) > _ROUND_OFF * np.abs(mean)


def usual_spread(spreads: Array) -> float:
    """The upper quartile of the spreads (m,) of outputs, which a few in larger units leave alone.

    If that is zero, it is the largest.
    """
    return float(np.quantile(spreads, 0.75, method="lower") or spreads.max())
