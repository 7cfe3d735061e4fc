"""What a calibration is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.evaluation.checks import Check, Limits
from calibrum.observations.evaluator import ObservationEvaluator
from calibrum.observations.likelihood import Likelihood
from calibrum.posterior.sampler import Chains, LogLikelihood
from calibrum.priors.prior import Prior
from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Problem:
    """An inverse problem, as arrays and an evaluator.

    A *point* has every uncertain coordinate (d). Its *inputs* (k) are those that the model
    receives; the rest belong to the likelihood and cost no solver runs.
    """

    prior: Prior
    inputs: Prior
    likelihood: Likelihood
    evaluate: ObservationEvaluator
    """Called on inputs (n, k), it predicts the observations (n, m). A failed row is NaN."""
    known: tuple[Array, Array] | None = None
    """Inputs and predictions of runs that are already paid for, failed ones included."""
    spent: int = 0
    """How much of the budget is gone at the start, in earlier calls and on reducers."""
    free_to_evaluate: bool = False
    """Whether `evaluate` calls a vectorised function, with no journal, rather than a solver."""
    progress: Callable[[str], None] = lambda message: None
    """Tell the user what is going on, in one line."""

    def inputs_of(self, points: Array) -> Array:
        """The inputs (n, k) of points (n, d)."""
        return points[:, self.input_columns]

    @cached_property
    def input_columns(self) -> Array:
        """Where the inputs (k,) lie in a point."""
        columns = {name: column for column, name in enumerate(self.prior.names)}
        return np.array([columns[name] for name in self.inputs.names])

    def check(
        self, points: Array, log_likelihood: LogLikelihood, limit: float = Limits.LOG_LIKELIHOOD
    ) -> Check:
        """Run the solver at draws (n, d), and measure there an approximate log-likelihood's error.

        A constant in it does not matter. Draws that have been run prove nothing, and are left out.
        """
        points = points[np.sort(np.unique(self.inputs_of(points), axis=0, return_index=True)[1])]
        points = points[~self.evaluate.usage.holds(self.inputs_of(points))]
        predicted = self.evaluate(self.inputs_of(points))
        ok = np.isfinite(predicted[:, 0])
        likelihood, points = self.likelihood.as_sampled() or self.likelihood, points[ok]
        errors = likelihood(predicted[ok], points) - log_likelihood(points) if ok.any() else ok[:0]
        return Check.of_errors(self.inputs_of(points), errors, limit)


@dataclass(frozen=True)
class Posterior:
    """What a calibration found. Unless it is `exact` or passes its `check`, it is unverified."""

    chains: Chains
    """Markov chains, or `Draws` that are independent or weighted."""
    predict: Callable[[Array], Array] | None = None
    """Inputs (n, k) to predicted observations (n, m) where the posterior lies, as by a surrogate.

    It can make no new solver run. Where it is missing or would need one, the host emulates it.
    """
    exact: bool = False
    """Whether the draws target the posterior of the solver itself, which ran at each of them."""
    surrogate: FittedSurrogate | None = None
    """The surrogate of the predicted observations, to be saved with the result."""
    doubts: tuple[str, ...] = ()
    """Why it cannot be trusted, and what to change. The host judges failed runs and the draws."""
    details: Tree = field(default_factory=dict)
    """JSON values for the summary's `calibration` key."""
    arrays: Tree = field(default_factory=dict)
    """Arrays for `/calibration` in results.h5. The report draws two groups, if they are there.

    `rounds` has, for each round, the `runs` made before it and its `check_error` or expected
    `shift`. `held_out_log_likelihood` has unseen runs' values, by `solver` and by `surrogate`.
    """
    check: Check | None = None
    """How an approximate posterior fared on unseen runs, as from `Problem.check`."""
