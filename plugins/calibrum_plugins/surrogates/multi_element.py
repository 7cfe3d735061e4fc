"""Multi-element polynomial chaos, for outputs with thresholds, kinks or jumps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat

from calibrum import Array, Design, Options, Predictor, Prior, Spectrum, Surrogate, Tree
from calibrum_plugins.numerics.chaos import balance
from calibrum_plugins.numerics.partition import Partitioner, local_basis
from calibrum_plugins.numerics.polynomials import Basis


@dataclass(frozen=True)
class Piecewise(Predictor):
    """One polynomial for each element of a bisected cube."""

    prior: Prior
    basis: Basis
    cuts: Array
    """The tree in pre-order: the input that each node halves, or -1 for an element."""
    coefficients: Array
    """Shape (elements, p, m)."""
    converged: bool
    weights: Array | None = None

    def predict(self, points: Array) -> Array:
        unit = self.prior.to_unit(points)
        predicted = np.empty((len(points), self.coefficients.shape[2]))
        for (low, high, rows), local in zip(self._sort(unit), self.coefficients, strict=True):
            predicted[rows] = self.basis.combine(2 * (unit[rows] - low) / (high - low) - 1, local)
        return predicted

    def spectrum(self) -> Spectrum | None:
        if self.prior.dependence.constraints:
            return None
        boxes = self._sort(np.empty((0, self.prior.dimension)))
        probabilities = np.array([np.prod(high - low) for low, high, _ in boxes])
        mean = probabilities @ self.coefficients[:, 0]
        varying = self.coefficients.copy()
        varying[:, 0] -= mean
        varying *= np.sqrt(probabilities)[:, None, None]
        return Spectrum(np.vstack([mean, *varying]))

    def run_weights(self) -> Array | None:
        return self.weights

    def details(self) -> Tree:
        return {"elements": len(self.coefficients), "converged": bool(self.converged)}

    def state(self) -> Tree:
        return {"cuts": self.cuts, "coefficients": self.coefficients, "converged": self.converged}

    def _sort(self, unit: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Each element's corners, and the rows of `unit` that fall in it."""
        pending = [(np.zeros(unit.shape[1]), np.ones(unit.shape[1]), np.arange(len(unit)))]
        for axis in self.cuts:
            low, high, rows = pending.pop()
            if axis < 0:
                yield low, high, rows
                continue
            middle, cut = (low + high) / 2, np.arange(len(low)) == axis
            upper = unit[rows, axis] >= middle[axis]
            pending.append((np.where(cut, middle, low), high, rows[upper]))
            pending.append((low, np.where(cut, middle, high), rows[~upper]))


class ElementOptions(Options):
    """The options that the multi-element surrogate and its design share."""

    degree: int = Field(default=3, ge=0, le=12)
    """The highest total degree within an element."""
    tolerance: PositiveFloat = 1e-3
    """Halve an element while its probability times its mean squared error exceeds
    (tolerance * sd)^2."""
    depth: int = Field(default=30, ge=0, le=40)
    """The most times that one input is halved."""

    def partitioner(self, unit: Array, y: Array) -> Partitioner:
        """For outputs y (n, m), on comparable scales, at points (n, d) of the unit cube."""
        tolerance = max(self.tolerance * np.sqrt(y.var(axis=0).sum()), 1e-13 * np.abs(y).max())
        return Partitioner(local_basis(unit.shape[1], self.degree), unit, y, tolerance, self.depth)


class MultiElementChaos(Surrogate, ElementOptions):
    """Low-degree chaos on elements that shrink towards a jump or kink. Best with up to 5 inputs."""

    def check(self, prior: Prior, design: Design) -> None:
        local_basis(prior.dimension, self.degree)

    def learn(self, prior: Prior, x: Array, y: Array) -> Piecewise:
        scales = np.ones(y.shape[1]) if self.reducer else balance(y)
        partitioner = self.partitioner(prior.to_unit(x), (y - y[0]) * scales)
        elements, cuts = partitioner.elements()
        coefficients = np.array([element.coefficients for element in elements])
        coefficients /= np.where(scales, scales, 1)
        coefficients[:, 0] += y[0]
        weights = np.empty(len(x))
        for element in elements:
            weights[element.rows] = element.probability / len(element.rows)
        converged = all(element.error <= partitioner.tolerance**2 for element in elements)
        return Piecewise(prior, partitioner.basis, np.array(cuts), coefficients, converged, weights)

    def restore(self, prior: Prior, state: Tree) -> Piecewise:
        return Piecewise(prior, local_basis(prior.dimension, self.degree), **state)
