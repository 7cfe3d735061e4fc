"""The likelihood of all the observations together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Values
from calibrum.contracts.noise import Measurements, Misfit
from calibrum.prior import Prior


@dataclass(frozen=True)
class Block:
    """One observation table with its noise."""

    measurements: Measurements
    misfit: Misfit


@dataclass(frozen=True)
class Likelihood:
    """Independent blocks of observations, laid side by side in one vector of m values.

    `predicted` is (n, m). `points` (n, d) supply the noise parameters.
    """

    prior: Prior
    blocks: Mapping[str, Block]
    parameters: tuple[str, ...] = ()
    """The parameters that the noise models name."""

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

    def __call__(self, predicted: Array, points: Array) -> Array:
        """The log-likelihood (n,). It is NaN where a prediction is."""
        values = self._values(points)
        return np.sum([m.log_likelihood(predicted[:, r], values) for m, r in self._parts()], axis=0)

    def whiten(self, predicted: Array, points: Array) -> Array:
        """Residuals (n, m) in units of the noise."""
        values = self._values(points)
        return np.hstack([m.whiten(predicted[:, r], values) for m, r in self._parts()])

    def simulate(self, predicted: Array, points: Array, rng: np.random.Generator) -> Array:
        """Measurements (n, m) that the predictions could have led to."""
        values = self._values(points)
        return np.hstack([m.simulate(predicted[:, r], values, rng) for m, r in self._parts()])

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Array], Array]:
        """The log-likelihood of `offset + weights @ basis`, given weights (n, r) and points."""
        parts = [misfit.on_basis(offset[rows], basis[:, rows]) for misfit, rows in self._parts()]

        def log_likelihood(weights: Array, points: Array) -> Array:
            values = self._values(points)
            return np.sum([part(weights, values) for part in parts], axis=0)

        return log_likelihood

    def tuned(self, predict: Callable[[Array], Array], rng: np.random.Generator) -> "Likelihood":
        """The likelihood to sample, once a cheap map from points to predictions is at hand.

        Calibrations call this before they sample, for noise models that fit part of themselves.
        """
        return self

    def _parts(self) -> Iterator[tuple[Misfit, slice]]:
        return ((block.misfit, self.rows[name]) for name, block in self.blocks.items())

    def _values(self, points: Array) -> Values:
        marginals, columns = self.prior.marginals, self.prior.columns
        return {name: marginals[name].value(points[:, columns[name]]) for name in self.parameters}
