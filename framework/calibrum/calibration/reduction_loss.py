"""What a reduction has lost, measured on solver runs where the posterior lies.

The full posterior is the reduced one times exp(delta), where delta is the difference between the
two log-likelihoods. To first order no mean can move by more posterior sds than the sd of delta.
"""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.calibration.calibration import Posterior, Problem
from calibrum.calibration.goodness_of_fit import ResidualTests, judge
from calibrum.calibration.reducing import Reduced
from calibrum.numerics.batching import batches
from calibrum.observations.likelihood import Likelihood
from calibrum.stages.findings import Findings

LARGEST_LOSS = 0.15
_ROUNDING = 1e-6
_MOST_RUNS = 300
_FEWEST_RUNS = 4
_RUNS_FOR_FIT = 16
_NINETY_PERCENT = 1.645


def judge_reduction(
    reduced: Reduced,
    problem: Problem,
    posterior: Posterior,
    made: Array | None,
    predict: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Findings:
    """The summary's `reduction`, with a doubt if the data left out could move the posterior.

    Its `fit` is that of all the measurements, since a model can match the few that were kept.
    `predict` gives full predictions at any of the inputs `made`; at any at all if that is None.
    """
    prior, draws = problem.prior, rng.permutation(posterior.chains.flat)
    scaled = problem.inputs.to_scaled(problem.inputs_of(draws))
    whitener = np.linalg.pinv(np.atleast_2d(np.cov(scaled.T)), hermitian=True)

    def squared_distance(offsets: Array) -> Array:
        return np.einsum("ij,ij->i", offsets @ whitener, offsets)

    points = draws[:_MOST_RUNS].copy()
    sampled = made is None or set(map(bytes, problem.inputs_of(points))) <= set(map(bytes, made))
    if made is not None and not sampled:
        nearest = np.argsort(squared_distance(problem.inputs.to_scaled(made) - scaled.mean(axis=0)))
        inputs = made[nearest[: len(points)]]
        points = points[: len(inputs)]
        points[:, [prior.names.index(name) for name in problem.inputs.names]] = inputs
    kept, full = np.empty((2, len(points)))
    for rows in batches(len(points), len(reduced.full.observed)):
        predicted = predict(problem.inputs_of(points[rows]))
        kept[rows] = reduced.likelihood(reduced(predicted), points[rows])
        full[rows] = reduced.full(predicted, points[rows])
    inside = np.isfinite(kept)
    if not sampled:
        some = draws[:_MOST_RUNS]
        usual = reduced.likelihood(posterior.predict(problem.inputs_of(some)), some)
        usual += prior.log_density_scaled(prior.to_scaled(some))
        density = kept + prior.log_density_scaled(prior.to_scaled(points))
        inside &= density >= np.nanmin(usual) - np.nanstd(usual)
    findings = _record(reduced)
    if inside.sum() < _FEWEST_RUNS:
        doubt = (
            f"What the reducer loses could not be measured: only {inside.sum()} solver runs lie "
            "inside the posterior. Raise the budget."
        )
        return findings | Findings(doubts=(doubt,))
    # Chosen runs are not draws: scale to the spread that draws would have had.
    places = problem.inputs.to_scaled(problem.inputs_of(points[inside]))
    spread = squared_distance(places - places.mean(axis=0)).mean() / places.shape[1]
    with np.errstate(all="ignore"):
        loss = np.nan_to_num(
            np.std((full - kept)[inside]) / np.sqrt(spread), nan=np.inf, posinf=np.inf
        )
    sizes = [f"{t['from']:,} to {t['to']:,}" for t in reduced.details["tables"].values()]
    note = (
        f"The measurements were reduced from {', '.join(sizes)}, using {reduced.details['runs']:,} "
        f"runs. What is left out could move a posterior mean by {loss:.2g} sds."
    )
    some = points[inside][:_RUNS_FOR_FIT]
    summary = {
        "reduction": {"loss": loss, "checked_on": inside.sum()},
        "fit": _fit(reduced.full, some, predict(problem.inputs_of(some))),
        "notes": [note],
    }
    doubt = (
        "The reducer loses too much: the observations that it leaves out could move a posterior "
        f"mean by {loss:.2g} sds, where {LARGEST_LOSS} is allowed. Raise its `rank` (and its "
        "`runs` or the budget, which limit the rank), or leave the reducer out."
    )
    doubts = (doubt,) * bool(loss > LARGEST_LOSS)
    return findings | Findings(summary, doubts=doubts, exact=bool(loss < _ROUNDING))


def _record(reduced: Reduced) -> Findings:
    """The planes, and what each reducer says of itself. A spectrum goes to results.h5 alone."""
    tables, arrays = {}, {}
    for name, (plane, _) in reduced.projections.items():
        details = reduced.details["tables"][name]
        lists = {key: np.array(value) for key, value in details.items() if key == "spectrum"}
        tables[name] = {key: value for key, value in details.items() if key not in lists}
        arrays[name] = {"offset": plane.offset, "basis": plane.basis, **lists}
    return Findings({"reduction": {**reduced.details, "tables": tables}}, {"reduction": arrays})


def _fit(full: Likelihood, points: Array, predicted: Array) -> Tree:
    white, residuals = full.whiten(predicted, points), full.observed - predicted.mean(axis=0)
    tests, tables = {}, {}
    for name, columns in full.rows.items():
        tests[name] = ResidualTests.of(white[:, columns], full.blocks[name].measurements.along)
        tables[name] = {
            **asdict(tests[name]),
            "rmse": np.sqrt(np.mean(residuals[columns] ** 2)),
            "coverage": np.mean(np.abs(white[:, columns]) < _NINETY_PERCENT),
        }
    return {**judge(tests), "observations": tables}
