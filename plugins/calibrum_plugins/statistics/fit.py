"""How well the model and its noise explain the measurements."""

from dataclasses import asdict
from typing import ClassVar

import numpy as np

from calibrum import Array, Findings, Likelihood, Stage, StageContext, Tree, band, batches
from calibrum_plugins.statistics.residual_tests import ResidualTests, judge

_NINETY_PERCENT = 1.645


class Fit(Stage):
    """Bands of the observations without and with noise, residuals, and tests of those."""

    needs_posterior: ClassVar[bool] = True

    def run(self, context: StageContext) -> Findings:
        calibrated = context.posterior
        likelihood, (points, predicted) = calibrated.problem.likelihood, calibrated.predictions
        parts, scratch = batches(*predicted.shape), np.empty_like(predicted)
        for rows in parts:
            scratch[rows] = likelihood.simulate(predicted[rows], points[rows], context.rng)
        noisy, covered = {}, np.empty(len(likelihood.observed))
        for name, columns in likelihood.rows.items():
            noisy[name], observed = band(scratch[:, columns]), likelihood.observed[columns]
            covered[columns] = (noisy[name]["q05"] <= observed) & (observed <= noisy[name]["q95"])
        for rows in parts:
            scratch[rows] = likelihood.whiten(predicted[rows], points[rows])
        arrays = {}
        for name, columns in likelihood.rows.items():
            data, model = likelihood.blocks[name].measurements, band(predicted[:, columns])
            arrays[name] = {
                "observed": data.values,
                "along": data.along,
                "model": model,
                "replicated": noisy[name],
                "residuals": data.values - model["mean"],
                "whitened": scratch[:, columns].mean(axis=0),
            }
        if calibrated.unreduced:
            # A model can match the few numbers that a reducer keeps, so all of them are tested.
            likelihood = calibrated.problem.evaluate.reduced.full
            points, predicted = calibrated.unreduced
            scratch = likelihood.whiten(predicted, points)
            covered = np.mean(np.abs(scratch) < _NINETY_PERCENT, axis=0)
        summary = _tested(likelihood, predicted, scratch, covered)
        return Findings({"fit": summary}, {"fit": arrays}, exact=True)


def _tested(likelihood: Likelihood, predicted: Array, white: Array, covered: Array) -> Tree:
    """The tests of whitened residuals (n, m), with how often (m,) a band holds each measurement."""
    tests, tables = {}, {}
    squares = (likelihood.observed - predicted.mean(axis=0)) ** 2
    for name, columns in likelihood.rows.items():
        tests[name] = ResidualTests.of(
            white[:, columns], likelihood.blocks[name].measurements.along
        )
        sizes = {"rmse": np.sqrt(squares[columns].mean()), "coverage": covered[columns].mean()}
        tables[name] = asdict(tests[name]) | sizes
    return {**judge(tests), "observations": tables}
