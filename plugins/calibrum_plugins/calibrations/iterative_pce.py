"""The posterior-adapted polynomial surrogate of Lucor and Le Maître (2018)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from calibrum import Array, Likelihood, Limits, Posterior, Problem, Tree
from calibrum_plugins.calibrations.budgeted import Budgeted
from calibrum_plugins.calibrations.emulation.audit import audited_posterior, check_runs
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.territory import Territory
from calibrum_plugins.calibrations.local_prior import local_prior
from calibrum_plugins.calibrations.posterior_chaos import PosteriorChaos
from calibrum_plugins.numerics.polynomials import MAX_DEGREE
from calibrum_plugins.population.exploration import explore
from calibrum_plugins.population.target import Target

_FULL_TRUST = 0.01
"""A run that was predicted to within this many noise sds is trusted no more for being closer."""
_FEWEST_PARTICLES, _PARTICLES_PER_PARAMETER = 400, 30
"""So many particles estimate a covariance well enough for the moves that they guide."""


class IterativePce(Budgeted):
    """Refits a polynomial chaos to runs drawn from its own posterior, then checks the result.

    It needs more runs than `adaptive`, but its error keeps falling and it gives a polynomial.
    """

    batch: PositiveInt | None = None
    """Runs in each round: by default about 7 for each input, and at least 10."""
    initial: int | None = Field(default=None, ge=2)
    """Runs over the prior, for the first, linear fit: by default 5 more than 3 for each input."""
    order: int = Field(default=6, ge=1, le=MAX_DEGREE)
    """The highest order of the hyperbolic cross. A fit uses the highest with 2 runs a term."""
    penalty: NonNegativeFloat = 0.6
    """The l1 penalty, in standard errors of a coefficient. 0 gives weighted least squares."""
    tolerance: NonNegativeFloat = Limits.SHIFT
    """Stop once the log-likelihood's error at a round's runs has this sd. 0 spends the budget."""

    def calibrate(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        # A round's many runs are for the polynomial; the audit's rounds keep their usual size.
        refinement = self.model_copy(update={"batch": None}).refinement(problem, rng)
        ledger, reserve = refinement.ledger, min(2 * check_runs(problem), self.budget // 2)
        iteration = Iteration(self, ledger, rng)
        for tolerance in (self.tolerance, 0):
            while ledger.left > reserve:
                if iteration.advance(ledger.left - reserve) < tolerance:
                    break
            posterior = audited_posterior(refinement, iteration.chaos.surrogate, self.sampler)
            if not posterior.doubts or ledger.left <= reserve:
                break
        rounds = iteration.history
        details = {"rounds": len(rounds), "order": iteration.chaos.order}
        details |= {"terms": len(iteration.chaos.chaos.basis)}
        arrays = {key: [entry[key] for entry in rounds] for key in next(iter(rounds), ())}
        return replace(posterior, details=posterior.details | details, arrays={"rounds": arrays})


class Iteration:
    """The runs so far, how well each was foreseen, and the polynomial that they give."""

    def __init__(self, options: IterativePce, ledger: Ledger, rng: np.random.Generator) -> None:
        self._options, self._ledger, self._rng = options, ledger, rng
        self._problem = problem = ledger.problem
        k = problem.inputs.dimension
        self._initial = options.initial or 3 * k + 5
        self._batch = options.batch or max(10, round(20 * k / 3))
        ledger.cover_prior(self._initial, rng)
        self._rows = _worst_first(ledger)
        """The ledger's runs to learn from: those that it came with, then the rest by age."""
        self._foreseen = ledger.predicted[:0]
        """What was predicted for each of the newest of those, before it was run."""
        used = self._newest()
        self._inputs = ledger.inputs[used]
        self.chaos = self._fit(used, np.ones(len(used)), order=1)
        self.history: list[Tree] = []

    def advance(self, most: int) -> float:
        """Run up to `most` draws and refit. Return the sd of the log-likelihood's error at them."""
        problem, ledger = self._problem, self._ledger
        problem.progress(f"round {len(self.history) + 1}: order {self.chaos.order}")
        likelihood = problem.likelihood.tuned(
            lambda points: self.chaos.predict(problem.inputs_of(points)), self._rng
        )
        draws = self._sample(likelihood)
        self._inputs = problem.inputs_of(draws)
        rows = len(ledger) + np.arange(min(self._batch, most, len(draws)))
        ledger.run(self._inputs[: len(rows)])
        points, rows = draws[: len(rows)][ledger.ok[rows]], rows[ledger.ok[rows]]
        if not len(rows):
            return np.inf
        solved, foreseen = ledger.predicted[rows], self.chaos.predict(ledger.inputs[rows])
        with np.errstate(all="ignore"):
            errors = likelihood(solved, points) - likelihood(foreseen, points)
            error = np.nan_to_num(errors.std(), nan=np.inf) if len(rows) > 1 else np.inf
        self._rows = np.append(self._rows, rows)
        self._foreseen = np.vstack([self._foreseen, foreseen])
        used = self._newest()
        deltas = self._deltas(used, likelihood.whitener(foreseen[0], points[0]))
        entry = {"runs": len(ledger), "order": self.chaos.order, "check_error": error}
        self.history.append(entry | {"delta": np.median(deltas[-len(rows) :])})
        self.chaos = self._fit(used, 1 / np.maximum(deltas, _FULL_TRUST), self._options.order)
        return error

    def _newest(self) -> Array:
        return self._rows[-max(self._initial, len(self._rows) // 2) :]

    def _deltas(self, rows: Array, whiten: Callable[[Array], Array]) -> Array:
        """|solver - foreseen| / (sigma sqrt 2) for the newest runs, with the noise as it now seems.

        The first runs were never foreseen, and count as the worst of those that were.
        """
        foreseen = self._foreseen[-len(rows) :]
        solved = self._ledger.predicted[rows[-len(foreseen) :]]
        deltas = np.linalg.norm(whiten(solved) - whiten(foreseen), axis=1) / np.sqrt(2)
        return np.append(np.full(len(rows) - len(deltas), deltas.max()), deltas)

    def _fit(self, rows: Array, trust: Array, order: int) -> PosteriorChaos:
        frame = local_prior(self._problem.inputs, self._inputs)
        runs = self._ledger.inputs[rows], self._ledger.predicted[rows]
        return PosteriorChaos.fit(frame, runs, trust, order, self._options.penalty)

    def _sample(self, likelihood: Likelihood) -> Array:
        """Nearly independent draws (n, d) of the polynomial's posterior, where the solver works."""
        problem, of_chaos = self._problem, self.chaos.log_likelihood(likelihood)
        territory = Territory(self._ledger, self._inputs, self._options.failures == "impossible")

        def log_likelihood(points: Array) -> Array:
            inputs = problem.inputs_of(points)
            return np.where(territory.lost(inputs), -np.inf, of_chaos(inputs, points))

        particles = max(
            _FEWEST_PARTICLES, _PARTICLES_PER_PARAMETER * problem.prior.dimension, 2 * self._batch
        )
        found = explore(Target.of(problem.prior, log_likelihood), self._rng, particles)
        draws = found.moves.refresh(found.walkers, memory=0.1).points
        return self._rng.permutation(np.unique(draws, axis=0))


def _worst_first(ledger: Ledger) -> Array:
    """The successful runs, by rising likelihood under typical noise."""
    problem, rows = ledger.problem, np.flatnonzero(ledger.ok)
    typical = np.tile(problem.prior.quantiles([0.5]), (len(rows), 1))
    fits = problem.likelihood(ledger.predicted[rows], typical)
    possible = np.isfinite(problem.inputs.log_density(ledger.inputs[rows]))
    return rows[np.lexsort((fits, possible))]
