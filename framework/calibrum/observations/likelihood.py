"""The likelihood of all the observations together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Values
from calibrum.numerics.noise_root import NoiseRoot
from calibrum.observations.misfit import Measurements, Misfit
from calibrum.priors.prior import Prior


@dataclass(frozen=True)
class Block:
    """One observation table with its noise."""

    measurements: Measurements
    misfit: Misfit
    parameters: tuple[str, ...] = ()
    """The parameters that its noise model names."""

    def root(self, values: Values) -> NoiseRoot:
        """A square root of the errors' covariance near the measurements, at values (1,)."""
        if root := self.misfit.root(values):
            return root
        observed = self.measurements.values
        moved = observed + np.where(observed, 1e-6 * np.abs(observed), 1e-12)
        return NoiseRoot.of((observed - moved) / self.misfit.whiten(moved[None], values)[0])


@dataclass(frozen=True)
class Stack(Misfit):
    """Independent blocks, laid side by side in one vector of m values."""

    blocks: Mapping[str, Block]

    @cached_property
    def observed(self) -> Array:
        """Every measurement, (m,)."""
        return np.concatenate([block.measurements.values for block in self.blocks.values()])

    @cached_property
    def rows(self) -> dict[str, slice]:
        """Where each block lies in the vector."""
        sizes = [len(block.measurements.values) for block in self.blocks.values()]
        ends = np.cumsum(sizes).tolist()
        return {n: slice(e - s, e) for n, s, e in zip(self.blocks, sizes, ends, strict=True)}

    def log_likelihood(self, predicted: Array, values: Values) -> Array:
        return np.sum([m.log_likelihood(predicted[:, r], values) for m, r in self._parts()], axis=0)

    def whiten(self, predicted: Array, values: Values) -> Array:
        return np.hstack([m.whiten(predicted[:, r], values) for m, r in self._parts()])

    def simulate(self, predicted: Array, values: Values, rng: np.random.Generator) -> Array:
        return np.hstack([m.simulate(predicted[:, r], values, rng) for m, r in self._parts()])

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Values], Array]:
        parts = [misfit.on_basis(offset[rows], basis[:, rows]) for misfit, rows in self._parts()]
        return lambda weights, values: np.sum([part(weights, values) for part in parts], axis=0)

    def root(self, values: Values) -> NoiseRoot:
        return NoiseRoot.joined([(b.root(values), self.rows[n]) for n, b in self.blocks.items()])

    def _parts(self) -> Iterator[tuple[Misfit, slice]]:
        return ((block.misfit, self.rows[name]) for name, block in self.blocks.items())


@dataclass(frozen=True)
class Likelihood:
    """The noise models of a study, as functions of predictions and points.

    `predicted` is (n, m), the blocks side by side. `points` (n, d) supply the noise parameters.
    """

    prior: Prior
    blocks: Mapping[str, Block]
    parameters: tuple[str, ...] = ()
    """The parameters that the noise models name."""

    @cached_property
    def stack(self) -> Stack:
        """The blocks as one misfit."""
        return Stack(self.blocks)

    @property
    def observed(self) -> Array:
        """Every measurement, (m,)."""
        return self.stack.observed

    @property
    def rows(self) -> dict[str, slice]:
        """Where each block lies in the vector."""
        return self.stack.rows

    def __call__(self, predicted: Array, points: Array) -> Array:
        """The log-likelihood (n,). It is NaN where a prediction is."""
        return self.stack.log_likelihood(predicted, self.values(predicted, points))

    def whiten(self, predicted: Array, points: Array) -> Array:
        """Residuals (n, m) in units of the noise."""
        return self.stack.whiten(predicted, self.values(predicted, points))

    def whitener(self, predicted: Array, point: Array) -> Callable[[Array], Array]:
        """`whiten` for any predictions (n, m), with the noise of one prediction and its point."""
        values = self.values(predicted[None], point[None])
        return lambda rows: self.stack.whiten(rows, repeated(values, len(rows)))

    def simulate(self, predicted: Array, points: Array, rng: np.random.Generator) -> Array:
        """Measurements (n, m) that the predictions could have led to."""
        return self.stack.simulate(predicted, self.values(predicted, points), rng)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Array], Array]:
        """The log-likelihood of `offset + weights @ basis`, given weights (n, r) and points."""
        of_weights = self.stack.on_basis(offset, basis)
        return lambda weights, points: of_weights(weights, self.sampled(points))

    def tuned(self, predict: Callable[[Array], Array], rng: np.random.Generator) -> "Likelihood":
        """The likelihood to sample, once a cheap map from points to predictions is at hand.

        Calibrations call this before they sample, for noise models that fit part of themselves.
        """
        return self

    def as_sampled(self) -> "Likelihood | None":
        """What `tuned` last returned, or None if this likelihood needed tuning and got none."""
        return self

    def values(self, predicted: Array, points: Array) -> Values:
        """Every noise parameter (n,) by name, those that are optimised and not sampled included."""
        return self.sampled(points)

    def sampled(self, points: Array) -> Values:
        """The noise parameters (n,) that the points hold."""
        marginals, columns = self.prior.marginals, self.prior.columns
        return {
            name: marginals[name].value(points[:, columns[name]])
            for name in self.parameters
            if name in marginals
        }


def repeated(values: Values, count: int) -> Values:
    """One set of noise values (1,), for each of `count` predictions."""
    return {name: np.repeat(value, count) for name, value in values.items()}
