"""Check a posterior that rests on any surrogate, by fresh runs and by a second opinion."""

import numpy as np

from calibrum import Array, Check, FittedSurrogate, Limits, Posterior, Problem, Sampler
from calibrum_plugins.calibrations.emulation.accuracy import disturbance
from calibrum_plugins.calibrations.emulation.refinement import Refinement
from calibrum_plugins.calibrations.emulation.rounds import Need

_LARGEST_ERROR = 0.5
"""The sd of the log-likelihood's error over the check runs, half of which lie far out."""
_LARGEST_DISAGREEMENT = 0.08


def check_runs(problem: Problem) -> int:
    """How many fresh runs an audit starts with."""
    return 2 * max(Limits.CHECK_RUNS, problem.inputs.dimension)


def audited_posterior(
    refinement: Refinement, fitted: FittedSurrogate, sampler: Sampler
) -> Posterior:
    """Sample the surrogate's posterior, and list the doubts about it.

    The surrogate must agree with fresh runs at its own draws. Few surrogates know where else they
    might be wrong, so the emulator then learns from every run, spends what it needs of the budget
    that is left, and must come to the same posterior.
    """
    problem, rng = refinement.problem, refinement.rng

    def predict(points: Array) -> Array:
        return fitted.predict(problem.inputs_of(points))

    likelihood = problem.likelihood.tuned(predict, rng)
    current = refinement.fit()
    log_likelihood = current.where_it_works(lambda points: likelihood(predict(points), points))
    problem.progress("sampling the posterior")
    chains = sampler.sample(problem.prior, log_likelihood, rng)
    draws = chains.flat[rng.permutation(len(chains.flat))[:1000]]
    half = check_runs(problem) // 2
    points = np.vstack([current.least_known(draws[half:], half), draws[:half]])
    predicted = refinement.spend(current, Need("checking", "", points))
    points = points[: len(predicted)]
    errors = likelihood(predicted, points) - likelihood(predict(points), points)
    ok = np.isfinite(predicted[:, 0])
    check = Check.of_errors(problem.inputs_of(points[ok]), errors[ok], _LARGEST_ERROR)
    error = check.error
    advice = 'Raise `budget`, or use kind = "adaptive" with its own surrogate.'
    doubts: tuple[str, ...]
    if np.isnan(error):
        doubts = (f"Too few fresh solver runs were left to check the surrogate. {advice}",)
    elif error > _LARGEST_ERROR:
        doubts = (
            f"Where the posterior lies, the surrogate's log-likelihood errs by {error:.2g} against "
            f"fresh solver runs. {advice}",
        )
    else:
        second = refinement.refine()
        gap = max(
            disturbance(
                second.draws, log_likelihood(second.draws) - second.log_likelihood(second.draws)
            ),
            disturbance(draws, second.log_likelihood(draws) - log_likelihood(draws)),
        )
        doubts = second.doubts() + second.missed_by(chains.flat)
        if not doubts and gap > _LARGEST_DISAGREEMENT:
            doubts = (f"The surrogate's error moves the posterior by about {gap:.2g} sd. {advice}",)
    return Posterior(
        chains,
        fitted.predict,
        surrogate=fitted,
        doubts=doubts,
        check=check,
        details={"budget": refinement.ledger.budget, "log_likelihood_error": error},
    )
