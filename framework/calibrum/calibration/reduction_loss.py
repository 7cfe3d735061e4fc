"""What a reduction has lost, measured on solver runs where the posterior lies.

The full posterior is the reduced one times exp(delta), where delta is the difference between the
two log-likelihoods. To first order no mean can move by more posterior sds than the sd of delta.
"""

from dataclasses import replace

import numpy as np

from calibrum.arrays import Array
from calibrum.evaluation.checks import Check, Limits
from calibrum.evaluation.region import Region
from calibrum.numerics.batching import batches
from calibrum.observations.reducing import Reduced
from calibrum.posterior.calibrated import Calibrated
from calibrum.stages.findings import Findings

_ROUNDING = 1e-6
"""A loss this small is round-off, so that an exact posterior stays exact."""
_MOST_RUNS = 300
"""So many runs give the loss to a few percent."""
_RUNS_FOR_FIT = 16
"""The predictions of so many runs, in full, are kept for the test of fit."""


def judge_reduction(calibrated: Calibrated) -> tuple[Findings, Calibrated]:
    """The summary's `reduction`, with a doubt if the data left out could move the posterior."""
    problem, evaluate = calibrated.problem, calibrated.problem.evaluate
    reduced, region = evaluate.reduced, Region(problem.inputs, calibrated.inputs)
    points, findings = _points_inside(calibrated, region), _record(reduced)
    inputs, delta = problem.inputs_of(points), np.empty(len(points))
    if len(points) < Limits.CHECK_RUNS:
        doubt = (
            f"What the reducer loses could not be measured: only {len(points)} solver runs lie "
            "inside the posterior. Raise the budget."
        )
        return findings | Findings(doubts=(doubt,)), calibrated
    for rows in batches(len(points), len(reduced.full.observed)):
        predicted = evaluate.unreduced(inputs[rows])
        kept = reduced.likelihood(reduced(predicted), points[rows])
        delta[rows] = reduced.full(predicted, points[rows]) - kept
    # Chosen runs are not draws: scale to the spread that draws would have had.
    spread = np.sqrt(region.whiten(inputs).var(axis=0).mean())
    with np.errstate(all="ignore"):
        loss = float(np.nan_to_num(delta.std() / spread, nan=np.inf, posinf=np.inf))
    sizes = [f"{t['from']:,} to {t['to']:,}" for t in reduced.details["tables"].values()]
    note = (
        f"The measurements were reduced from {', '.join(sizes)}, using {reduced.details['runs']:,} "
        f"runs. What is left out could move a posterior mean by {loss:.2g} sds."
    )
    doubt = (
        "The reducer loses too much: the observations that it leaves out could move a posterior "
        f"mean by {loss:.2g} sds, where {Limits.SHIFT} is allowed. Raise its `rank` (and its "
        "`runs` or the budget, which limit the rank), or leave the reducer out."
    )
    check = Check(inputs, loss, Limits.SHIFT, "the reduction")
    findings |= Findings(
        {"reduction": {"loss": loss, "checked_on": len(points)}},
        checks=(check,),
        doubts=() if check.passed else (doubt,),
        notes=(note,),
    )
    unreduced = points[:_RUNS_FOR_FIT], evaluate.unreduced(inputs[:_RUNS_FOR_FIT])
    return replace(findings, exact=loss < _ROUNDING), replace(calibrated, unreduced=unreduced)


def _points_inside(calibrated: Calibrated, region: Region) -> Array:
    """Draws (n, d) at which the solver ran, or else runs among them with their noise values."""
    problem, outputs = calibrated.problem, calibrated.outputs
    points = np.random.default_rng(0).permutation(calibrated.draws)[:_MOST_RUNS]
    if problem.free_to_evaluate or problem.evaluate.usage.holds(problem.inputs_of(points)).all():
        return points
    made = outputs.emulator.runs.points
    order, inside = region.nearest(made)
    points = points[:inside]
    points[:, problem.input_columns] = made[order[: len(points)]]
    return points


def _record(reduced: Reduced) -> Findings:
    """The planes, and what each reducer says of itself. A spectrum goes to results.h5 alone."""
    tables, arrays = {}, {}
    for name, (plane, _) in reduced.projections.items():
        details = reduced.details["tables"][name]
        lists = {key: np.array(value) for key, value in details.items() if key == "spectrum"}
        tables[name] = {key: value for key, value in details.items() if key not in lists}
        arrays[name] = {"offset": plane.offset, "basis": plane.basis, **lists}
    return Findings({"reduction": {**reduced.details, "tables": tables}}, {"reduction": arrays})
