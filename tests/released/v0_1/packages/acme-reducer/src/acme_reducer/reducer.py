"""A reducer: it is fitted to runs, and then maps m outputs to fewer numbers.

Calibrum measures what the reduction loses, and withholds its verdict if that is too much.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from calibrum import Array, Reducer, Reduction, Snapshots


@dataclass(frozen=True)
class Coefficients(Reduction):
    basis: Array
    """Orthonormal columns, (m, r)."""

    def reduce(self, outputs: Array) -> Array:
        return outputs @ self.basis

    def expand(self, reduced: Array) -> Array:
        return reduced @ self.basis.T

    def weights(self, at: Array) -> Array:
        return self.basis


class Polynomial(Reducer):
    """Replaces an evenly sampled, smooth series by the polynomial that fits it best."""

    rank: PositiveInt
    """How many coefficients to keep."""

    def fit(self, snapshots: Snapshots) -> Reduction:
        places = np.linspace(-1, 1, snapshots.outputs.shape[1])
        basis, _ = np.linalg.qr(np.polynomial.legendre.legvander(places, self.rank - 1))
        return Coefficients(basis)
