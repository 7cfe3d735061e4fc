"""Random-walk Metropolis, with a fixed proposal or one that is learnt from the chains.

Metropolis et al. (1953), Journal of Chemical Physics 21, 1087-1092; Haario, Saksman and Tamminen
(2001), Bernoulli 7, 223-242.
"""

from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from calibrum import Array, InputError, Prior, suggest
from calibrum_plugins.population.covariance import regularised
from calibrum_plugins.population.exploration import explore
from calibrum_plugins.population.target import Target
from calibrum_plugins.samplers.markov import BLOCK, MarkovSampler, RunningChains

Shape = Literal["normal", "uniform", "student-t"]
# The best rate falls from 0.44 in one dimension to 0.234 in many.
_ACCEPTANCE = 0.3


class Metropolis(MarkovSampler):
    """Random-walk Metropolis with a fixed proposal, in the logarithm for log priors."""

    proposal: Shape = "normal"
    """The distribution of a step. Student's t has 3 degrees of freedom."""
    step: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The standard deviation of a step: one number, or one for each parameter by name."""
    covariance: list[list[float]] | None = None
    """The covariance of a step, in the order of the parameters. With neither this nor `step`,
    it is 4/d times the covariance that the search for starting points finds."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.step is not None and self.covariance is not None:
            raise InputError("give either step or covariance, not both")
        return self

    def start(self, target: Target, chains: int, rng: np.random.Generator) -> RunningChains:
        factor = self._chosen_factor(target.prior)
        return _Walk(target, chains, rng, self.proposal, factor)

    def _chosen_factor(self, prior: Prior) -> Array | None:
        """A square root of the chosen covariance, in the prior's scaled coordinates."""
        if self.covariance is not None:
            factor = _cholesky(self.covariance, prior)
        elif isinstance(self.step, dict):
            factor = np.diag(_by_name(self.step, prior))
        elif self.step is not None:
            factor = self.step * np.eye(prior.dimension)
        else:
            return None
        at_one, further = prior.to_scaled(
            np.stack([np.ones(prior.dimension), np.where(prior.logarithmic, np.e, 2)])
        )
        return (further - at_one)[:, None] * factor


class AdaptiveMetropolis(MarkovSampler):
    """Random-walk Metropolis that learns its proposal from all the chains' history."""

    def start(self, target: Target, chains: int, rng: np.random.Generator) -> RunningChains:
        return _LearningWalk(target, chains, rng)


class _Walk:
    def __init__(
        self,
        target: Target,
        chains: int,
        rng: np.random.Generator,
        shape: Shape = "normal",
        factor: Array | None = None,
    ) -> None:
        population = explore(target, rng, persistent=True)
        self.doubts = population.doubts
        self._target, self._rng, self._shape = target, rng, shape
        self._walkers = target.restate(population.starts(chains))
        self._history = target.restate(population.walkers).positions
        self._scale = 2 / np.sqrt(target.prior.dimension)
        self._factor = self._scale * _root_of_spread(self._history) if factor is None else factor
        self._acceptance = 0.0

    def warm_up(self, steps: int) -> None:
        for _ in range(0, steps, BLOCK):
            self.advance(BLOCK)

    def advance(self, steps: int) -> Array:
        rng, walkers = self._rng, self._walkers
        offsets = _unit_steps(self._shape, (steps, *walkers.points.shape), rng) @ self._factor.T
        accepted = np.empty((steps, len(walkers)), dtype=bool)
        drawn = np.empty_like(offsets)
        for step, slack in enumerate(rng.standard_exponential(accepted.shape)):
            proposed = self._target.at(walkers.positions + offsets[step])
            accepted[step] = proposed.log_density() + slack > walkers.log_density()
            walkers = walkers.moved(accepted[step], proposed)
            drawn[step] = walkers.points
        self._walkers, self._acceptance = walkers, accepted.mean()
        return drawn


class _LearningWalk(_Walk):
    """Each change of the proposal is smaller than the last, which keeps the chains ergodic."""

    _rounds = 0

    def advance(self, steps: int) -> Array:
        drawn = super().advance(steps)
        self._rounds += 1
        self._scale *= np.exp(2 * (self._acceptance - _ACCEPTANCE) / np.sqrt(self._rounds))
        # The history is a reservoir: every past position is about equally likely to be in it.
        size = len(self._history)
        slots = self._rng.integers(
            size + self._rounds * len(self._walkers), size=len(self._walkers)
        )
        self._history[slots[slots < size]] = self._walkers.positions[slots < size]
        self._factor = self._scale * _root_of_spread(self._history)
        return drawn


def _root_of_spread(positions: Array) -> Array:
    return np.linalg.cholesky(regularised(np.atleast_2d(np.cov(positions.T))))


def _unit_steps(shape: Shape, size: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Symmetric steps with unit covariance."""
    if shape == "uniform":
        return rng.uniform(-np.sqrt(3), np.sqrt(3), size)
    if shape == "student-t":
        return rng.standard_normal(size) / np.sqrt(rng.chisquare(3, (*size[:-1], 1)))
    return rng.standard_normal(size)


def _by_name(steps: dict[str, float], prior: Prior) -> Array:
    columns = {name: part for name, part in prior.columns.items() if part.stop > part.start}
    if unknown := [name for name in steps if name not in columns]:
        raise InputError(
            f"sampler.step: '{unknown[0]}' is not an uncertain parameter; "
            + suggest(unknown[0], columns)
        )
    if missing := [name for name in columns if name not in steps]:
        raise InputError(f"sampler.step: no step is given for {', '.join(missing)}")
    return np.concatenate([np.full(at.stop - at.start, steps[n]) for n, at in columns.items()])


def _cholesky(rows: list[list[float]], prior: Prior) -> Array:
    size = prior.dimension
    if [len(row) for row in rows] != [size] * size:
        raise InputError(
            f"sampler.covariance: expected {size} rows of {size} numbers, for "
            + ", ".join(prior.names)
        )
    matrix = np.array(rows)
    if not np.allclose(matrix, matrix.T, rtol=1e-6, atol=0):
        raise InputError("sampler.covariance: the matrix is not symmetric")
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise InputError("sampler.covariance: the matrix is not positive definite") from None
