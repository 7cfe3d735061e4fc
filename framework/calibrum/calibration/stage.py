"""The calibration stage: pose the problem to a plugin, then judge and record its answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from calibrum.arrays import Array, Tree
from calibrum.calibration.assessment import assess
from calibrum.calibration.calibration import Calibration, Problem
from calibrum.calibration.evaluators import InProcess, Journalled
from calibrum.calibration.model_error import describe_model_error
from calibrum.calibration.reducing import Pilot, Reduced, fit_reducers
from calibrum.calibration.reduction_loss import judge_reduction
from calibrum.calibration.summary import summarise_posterior
from calibrum.evaluation.evaluator import Simulator
from calibrum.models.model import Model
from calibrum.observations.comparison import Comparison
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.stages.findings import Findings

_UNTUNED = (
    "The Kennedy-O'Hagan hyperparameters were never fixed, so this is the FMP posterior. A "
    "calibration must sample `problem.likelihood.tuned(...)`."
)


def calibrate(
    calibration: Calibration,
    comparison: Comparison,
    model: Model,
    simulator: Simulator,
    rng: np.random.Generator,
    progress: Callable[[str], None],
) -> tuple[Findings, Array]:
    """Return the findings, and the posterior draws (n, k) of the model's inputs."""
    free = calibration.samples_model and model.vectorized
    evaluator = (
        InProcess(model, simulator.prior, comparison) if free else Journalled(simulator, comparison)
    )
    with _one_thread():
        problem, reduced = _pose(calibration, comparison, simulator, evaluator, rng, progress)
        posterior = calibration.calibrate(problem, rng)
        sampled = problem.likelihood.as_sampled()
        problem = replace(problem, likelihood=sampled or problem.likelihood)
        findings = summarise_posterior(problem.prior, posterior) | evaluator.findings()
        findings |= Findings(doubts=(_UNTUNED,) * (sampled is None))
        draws, runs = posterior.chains.flat, simulator.runs()
        progress("assessing the posterior")
        findings |= evaluator.absences.findings(problem, posterior, reduced)
        findings |= assess(problem, posterior, rng)
        if reduced.projections:
            made = None if free else runs.points[runs.ok]
            findings |= judge_reduction(reduced, problem, posterior, made, evaluator.recall, rng)
        outputs_at = partial(PosteriorOutputs, simulator, runs, rng=rng, model=model)
        findings |= describe_model_error(problem, posterior, comparison, outputs_at, rng)
    observed = Findings(
        summary={"observations": _counts(comparison)},
        arrays={
            "observations": {
                name: {"values": rows.measurements.values, "along": rows.measurements.along}
                for name, rows in comparison.rows.items()
            }
        },
    )
    return findings | observed, problem.inputs_of(draws)


def _pose(
    calibration: Calibration,
    comparison: Comparison,
    simulator: Simulator,
    evaluator: Journalled | InProcess,
    rng: np.random.Generator,
    progress: Callable[[str], None],
) -> tuple[Problem, Reduced]:
    """Fit the reducers. Their runs join the warm start, and count against the budget."""
    inherited = 0 if calibration.samples_model else len(simulator.known().points)
    reduced = Reduced(comparison.likelihood, comparison.likelihood)
    if comparison.reducers:
        progress("fitting the reducer")
        pilot_rng, noise_rng = rng.spawn(2)
        pilot = Pilot(simulator.prior, evaluator, getattr(calibration, "budget", None), pilot_rng)
        reduced = fit_reducers(comparison.likelihood, comparison.reducers, pilot, noise_rng)
    problem = Problem(
        prior=reduced.likelihood.prior,
        inputs=simulator.prior,
        likelihood=reduced.likelihood,
        evaluate=partial(evaluator, reduce=reduced),
        free_to_evaluate=isinstance(evaluator, InProcess),
        progress=progress,
    )
    if isinstance(evaluator, Journalled) and not calibration.samples_model:
        runs = simulator.runs()
        spent = simulator.campaign.spent + len(runs.points) - inherited
        problem = replace(
            problem, known=(runs.points, evaluator.predict(runs, reduced)), spent=spent
        )
    return problem, reduced


def _one_thread() -> threadpool_limits:
    """Linear algebra rounds differently for each thread count, and replay needs the same bits."""
    import scipy.linalg  # noqa: F401  (a library is limited only if it is already loaded)

    return threadpool_limits(1, user_api="blas")


def _counts(comparison: Comparison) -> Tree:
    return {
        name: {"used": rows.measured.sum(), "empty": (~rows.measured).sum()}
        for name, rows in comparison.rows.items()
    }
