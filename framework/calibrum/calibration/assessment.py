"""What a posterior says about the data and the parameters, found without one more solver run."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.calibration.calibration import Posterior, Problem
from calibrum.calibration.goodness_of_fit import ResidualTests, judge
from calibrum.calibration.laplace import find_laplace
from calibrum.loading.options import create
from calibrum.numerics.bands import band, thin
from calibrum.numerics.batching import batches
from calibrum.observations.likelihood import Likelihood
from calibrum.priors.prior import Prior
from calibrum.stages.findings import Findings

_MOST_DRAWS = 2000
_MOST_MAP_PARAMETERS = 300
_MOST_MAP_VALUES = 2_000_000_000
"""The search for the MAP, and its Hessian, may each predict this many numbers."""


def assess(problem: Problem, posterior: Posterior, rng: np.random.Generator) -> Findings:
    """The summary's `fit`, `map` and `shrinkage`, and the groups `fit` and `map` of results.h5."""
    likelihood, draws = problem.likelihood, posterior.chains.flat
    width = len(likelihood.observed)
    points = thin(draws, width, _MOST_DRAWS, rng)
    predicted = np.empty((len(points), width))
    for rows in batches(len(points), width):
        predicted[rows] = posterior.predict(problem.inputs_of(points[rows]))
    findings = Findings({"shrinkage": _shrinkage(problem.prior, draws, rng)})
    if not (usable := np.isfinite(predicted).all(axis=1)).any():
        return findings
    if not usable.all():
        points, predicted = points[usable], predicted[usable]
    findings |= _fit(likelihood, points, predicted, rng)
    try:
        return findings | _map(
            replace(problem, likelihood=likelihood), posterior, points, predicted
        )
    except ValueError as error:
        return findings | Findings({"notes": [f"The MAP point is left out: {error}."]})


def _shrinkage(prior: Prior, draws: Array, rng: np.random.Generator) -> Tree:
    """1 - posterior width / prior width, of the central 90%, in logarithms under a log prior."""
    levels = [0.05, 0.95]
    before = prior.quantiles(levels)
    if prior.dependence.constraints:
        before = np.quantile(prior.sample(2000, rng), levels, axis=0)
    after = np.quantile(draws, levels, axis=0)
    ratio = np.ptp(prior.to_scaled(after), axis=0) / np.ptp(prior.to_scaled(before), axis=0)
    return dict(zip(prior.names, 1 - ratio, strict=True))


def _fit(
    likelihood: Likelihood, points: Array, predicted: Array, rng: np.random.Generator
) -> Findings:
    """Bands of the observations without and with noise, residuals, and the tests of them."""
    arrays, tables, tests = {}, {}, {}
    parts = batches(*predicted.shape)
    scratch = np.empty_like(predicted)
    for rows in parts:
        scratch[rows] = likelihood.simulate(predicted[rows], points[rows], rng)
    replicated = {name: band(scratch[:, columns]) for name, columns in likelihood.rows.items()}
    for rows in parts:
        scratch[rows] = likelihood.whiten(predicted[rows], points[rows])
    for name, columns in likelihood.rows.items():
        data, model = likelihood.blocks[name].measurements, band(predicted[:, columns])
        residuals = data.values - model["mean"]
        tests[name] = ResidualTests.of(scratch[:, columns], data.along)
        covered = (replicated[name]["q05"] <= data.values) & (
            data.values <= replicated[name]["q95"]
        )
        rmse = np.sqrt(np.mean(residuals**2))
        tables[name] = {**asdict(tests[name]), "rmse": rmse, "coverage": covered.mean()}
        arrays[name] = {
            "observed": data.values,
            "along": data.along,
            "model": model,
            "replicated": replicated[name],
            "residuals": residuals,
            "whitened": scratch[:, columns].mean(axis=0),
        }
    return Findings({"fit": {**judge(tests), "observations": tables}}, {"fit": arrays})


def _map(problem: Problem, posterior: Posterior, points: Array, predicted: Array) -> Findings:
    prior, likelihood, width = problem.prior, problem.likelihood, predicted.shape[1]
    most = _MOST_MAP_VALUES // width
    if prior.dimension > _MOST_MAP_PARAMETERS or 2 * prior.dimension**2 > most:
        raise ValueError(f"{prior.dimension} parameters are too many for {width:,} measurements")
    parts = batches(len(points), width)
    densities = np.concatenate([likelihood(predicted[rows], points[rows]) for rows in parts])
    ranking = np.argsort(-densities - prior.log_density(points))
    predict = posterior.predict
    if posterior.exact and not problem.free_to_evaluate:
        predict = _emulate(problem.inputs, problem.inputs_of(points), predicted, ranking)

    def log_likelihood(batch: Array) -> Array:
        pieces = (batch[rows] for rows in batches(len(batch), width))
        return np.concatenate([likelihood(predict(problem.inputs_of(p)), p) for p in pieces])

    found = find_laplace(prior, log_likelihood, posterior.chains.flat, points[ranking[0]], most)
    summary = {
        "point": dict(zip(prior.names, found.point, strict=True)),
        "sd": dict(zip(prior.names, np.sqrt(found.covariance.diagonal()), strict=True)),
        "at_bound": [prior.names[index] for index in np.flatnonzero(found.at_bound)],
        "log_density": found.log_density,
    }
    arrays = {"names": prior.names, "point": found.point, "covariance": found.covariance}
    return Findings({"map": summary}, {"map": arrays})


def _emulate(
    prior: Prior, inputs: Array, predicted: Array, ranking: Array
) -> Callable[[Array], Array]:
    """Stand in for a solver, from its runs at the most probable draws."""
    _, distinct = np.unique(inputs[ranking], axis=0, return_index=True)
    best = ranking[np.sort(distinct)[: min(400, 30 + 15 * prior.dimension)]]
    return create("surrogate", "gp").fit(prior, inputs[best], predicted[best]).predict
