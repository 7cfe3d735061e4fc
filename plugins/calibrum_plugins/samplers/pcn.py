"""Preconditioned Crank-Nicolson.

Cotter, Roberts, Stuart and White (2013), Statistical Science 28, 424-446.
"""

import numpy as np
from pydantic import Field

from calibrum import Array
from calibrum_plugins.population.exploration import explore
from calibrum_plugins.population.target import Target
from calibrum_plugins.samplers.markov import MarkovSampler, RunningChains

# This is near 0.234, the best rate for a random walk in many dimensions.
_ACCEPTANCE = 0.25
# Exploring costs the cube of the dimension. Above this, chains start from the prior.
_MOST_TO_EXPLORE = 40


class Pcn(MarkovSampler):
    """Crank-Nicolson steps that keep the prior invariant, for very many weakly informed inputs.

    Its acceptance rate does not fall as a random field is given more terms.
    """

    step: float | None = Field(default=None, gt=0, le=1)
    """b in z' = sqrt(1 - b^2) z + b noise, for the prior's normal scores z. By default it is
    tuned in warm-up to accept a quarter of the proposals."""

    def start(self, target: Target, chains: int, rng: np.random.Generator) -> RunningChains:
        return _CrankNicolson(target, chains, self.step, rng)


class _CrankNicolson:
    def __init__(
        self, target: Target, chains: int, step: float | None, rng: np.random.Generator
    ) -> None:
        self.doubts: tuple[str, ...] = ()
        if target.prior.dimension <= _MOST_TO_EXPLORE:
            population = explore(target, rng, persistent=True)
            starts, self.doubts = population.starts(chains), population.doubts
        else:
            drawn = target.from_prior(chains, rng)
            starts = drawn[np.resize(np.flatnonzero(np.isfinite(drawn.log_likelihood)), chains)]
        self._target, self._rng = target, rng
        self._points, self._values = starts.points, starts.log_likelihood
        self._scores = target.prior.to_normal(starts.points)
        self._step, self._tunes = step or 0.5, step is None

    def warm_up(self, steps: int) -> None:
        for done in range(4 * steps):
            error = self._move() - _ACCEPTANCE
            if self._tunes:
                self._step = min(self._step * np.exp(2 * error / np.sqrt(1 + done)), 1)

    def advance(self, steps: int) -> Array:
        drawn = np.empty((steps, *self._points.shape))
        for points in drawn:
            self._move()
            points[:] = self._points
        return drawn

    def _move(self) -> float:
        """One step of every chain. Returns the share that was accepted."""
        prior, rng = self._target.prior, self._rng
        noise = rng.standard_normal(self._scores.shape)
        scores = np.sqrt(1 - self._step**2) * self._scores + self._step * noise
        points = prior.from_normal(scores)
        values = self._target.log_likelihood(points, prior.admits(points))
        accepted = values + rng.standard_exponential(len(values)) > self._values
        self._scores[accepted], self._points[accepted] = scores[accepted], points[accepted]
        self._values[accepted] = values[accepted]
        return accepted.mean()
