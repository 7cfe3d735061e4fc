"""The likelihood of a few linear combinations V'y of the observations.

A prediction is replaced by the nearest one, in units of the noise, within a plane of r dimensions.
For Gaussian noise that gives the density of V'y times a constant. The constant holds the scatter
of the measurements about the plane, so an unknown sigma is still learnt from all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Values
from calibrum.numerics.batching import batches
from calibrum.observations.likelihood import Stack, repeated
from calibrum.observations.misfit import Misfit


@dataclass(frozen=True)
class Projection(Misfit):
    """The misfit of r reduced values, whose errors are standard normal at the `reference` noise."""

    full: Stack
    reference: Values
    offset: Array
    """A prediction (m,) in the plane."""
    basis: Array
    """The plane's axes, (r, m)."""
    matrix: Array
    """V, (m, r), with basis @ V the identity."""

    @classmethod
    def of(cls, full: Stack, reference: Values, offset: Array, weights: Array) -> "Projection":
        """Keep the combinations that the columns of `weights` (m, r) span."""
        from scipy.linalg import orth

        root = full.root(reference)
        white = root.times(weights.T, transposed=True)
        lengths = np.linalg.norm(white, axis=1, keepdims=True)
        axes = orth((white / np.where(lengths > 0, lengths, 1)).T, rcond=1e-9).T
        return cls(full, reference, offset, root.times(axes), root.solve(axes, transposed=True).T)

    def reduce(self, predicted: Array) -> Array:
        """Predictions (n, m) as reduced values (n, r)."""
        return (predicted - self.offset) @ self.matrix

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        return self._density(predicted, values)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return self.observed - predicted if self._standard else self._whiten(predicted, values)

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        def simulate(full: Array, some: Values) -> Array:
            return self.reduce(self.full.simulate(full, some, rng))

        if self._standard:
            return predicted + rng.standard_normal(predicted.shape)
        return self._through(simulate, predicted, values)

    @cached_property
    def observed(self) -> Array:
        """The reduced measurements, (r,)."""
        return self.reduce(self.full.observed)

    @cached_property
    def _standard(self) -> bool:
        """Whether the noise is known and Gaussian, so that nothing need be done in m dimensions."""
        if self.reference:
            return False
        far = np.full((1, len(self.basis)), 100.0)
        return np.allclose(self._whiten(self.observed - far, {}), far, rtol=1e-7)

    def _whiten(self, predicted: Array, values: Values) -> Array:
        return self._through(lambda y, v: self.full.whiten(y, v) @ self._axes, predicted, values)

    @cached_property
    def _density(self) -> Callable[[Array, Values], Array]:
        return self.full.on_basis(self.offset, self.basis)

    @cached_property
    def _axes(self) -> Array:
        """The plane's axes among the whitened residuals, as orthonormal columns (m, r)."""
        values = repeated(self.reference, len(self.basis))
        axes, triangle = np.linalg.qr(self.full.whiten(self.full.observed - self.basis, values).T)
        return axes * np.sign(triangle.diagonal())

    def _through(
        self, function: Callable[[Array, Values], Array], reduced: Array, values: Values
    ) -> Array:
        """Apply a function of full predictions, a few rows at a time."""
        result = np.empty(reduced.shape)
        for rows in batches(len(reduced), len(self.offset)):
            some = {name: value[rows] for name, value in values.items()}
            result[rows] = function(self.offset + reduced[rows] @ self.basis, some)
        return result
