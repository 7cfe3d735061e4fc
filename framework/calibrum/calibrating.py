"""The calibration stage: pose the problem to a plugin, then judge and record its answer."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from calibrum.arrays import Array, Tree
from calibrum.assessment import assess
from calibrum.comparison import Comparison
from calibrum.contracts.calibration import Calibration, Problem
from calibrum.contracts.model import Model
from calibrum.evaluators import InProcess, Journalled
from calibrum.posterior_summary import summarise_posterior
from calibrum.simulator import Simulator
from calibrum.stage import Findings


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
    known = None
    if isinstance(evaluator, Journalled) and not calibration.samples_model:
        known = evaluator.recall()
    problem = Problem(
        prior=comparison.likelihood.prior,
        inputs=simulator.prior,
        likelihood=comparison.likelihood,
        evaluate=evaluator,
        known=known,
        spent=0 if known is None else simulator.campaign.spent,
        free_to_evaluate=free,
        progress=progress,
    )
    with _one_thread():
        posterior = calibration.calibrate(problem, rng)
        findings = summarise_posterior(problem.prior, posterior) | evaluator.findings()
        progress("assessing the posterior")
        findings |= assess(problem, posterior, rng)
    observed = Findings(
        summary={"observations": _counts(comparison)},
        arrays={
            "observations": {
                name: {"values": rows.measurements.values, "along": rows.measurements.along}
                for name, rows in comparison.rows.items()
            }
        },
    )
    return findings | observed, problem.inputs_of(posterior.chains.flat)


def _one_thread() -> threadpool_limits:
    """Linear algebra rounds differently for each thread count, and replay needs the same bits."""
    import scipy.linalg  # noqa: F401  (a library is limited only if it is already loaded)

    return threadpool_limits(1, user_api="blas")


def _counts(comparison: Comparison) -> Tree:
    return {
        name: {"used": rows.measured.sum(), "empty": (~rows.measured).sum()}
        for name, rows in comparison.rows.items()
    }
