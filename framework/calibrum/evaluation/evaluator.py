"""Points in, runs out: the bridge between an algorithm and the campaign."""

import sys
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Self

import numpy as np

from calibrum.arrays import Array, Outputs
from calibrum.campaign.account import ROUNDING, Account
from calibrum.errors import CalibrumError, InputError
from calibrum.evaluation.runs import Runs
from calibrum.evaluation.usage import Models, Usage
from calibrum.journal.record import Record
from calibrum.models.model import Model
from calibrum.models.variant import Variant
from calibrum.priors.prior import Prior

_STEP = 1e-6
"""The step, in interquartile ranges, over which a vector's values are differenced."""


class Evaluator:
    """Runs the solver for one stage, at points (n, k) of `prior`, within the stage's budget.

    A point that has been run is answered from the journal, and costs nothing again. A batch that
    exceeds the budget raises `BudgetSpent`. After the stage, the host judges the runs that failed.
    """

    def __init__(self, account: Account, models: Models, usages: list[Usage]) -> None:
        """`usages` holds that of the study's own model, and gains one for each variant."""
        self.account, self.models, self.usages, self.usage = account, models, usages, usages[0]

    def __call__(self, points: Array) -> Array:
        """All the outputs side by side in their own units, (n, m). A failed row is NaN."""
        runs = self.run(points)
        columns = [runs.output(name).values.reshape(len(runs), -1) for name in runs.output_names()]
        return np.hstack(columns or [np.full((len(runs), 1), np.nan)])

    def run(self, points: Array) -> Runs:
        """The runs at points (n, k), each with its status and its outputs by name."""
        points = np.array(points, dtype=float)
        if points.shape[1:] != (self.prior.dimension,) or not np.isfinite(points).all():
            raise CalibrumError(
                f"stage '{self.account.stage}' must ask for runs at finite points of shape "
                f"(n, {self.prior.dimension}), found {points!r:.200}"
            )
        columns = {
            name: batch.tolist() if batch.ndim == 1 else batch
            for name, batch in self.prior.values(points).items()
        }
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return self._use(points, self.account.run(self.usage.model, rows, self.usage.cost))

    def known(self) -> Runs:
        """The runs that the journal held when the stage began, from any stage. They are free."""
        shapes = {n: v.shape[1:] for n, v in self.prior.values(self.prior.quantiles([0.5])).items()}
        records = [
            record
            for record in self.account.warm_start(self.usage.model)
            if {name: np.shape(value) for name, value in record.values.items()} == shapes
        ]
        if not records:
            return Runs(np.empty((0, self.prior.dimension)), [])
        points = self.prior.points({name: [r.values[name] for r in records] for name in shapes})
        usable = np.flatnonzero(np.isfinite(self.prior.to_scaled(points)).all(axis=1))
        return self._use(points[usable], [records[index] for index in usable])

    @property
    def runs(self) -> Runs:
        """Every distinct run that this stage has had of this model, from `known` too."""
        return self.usage.runs

    @property
    def left(self) -> int:
        """How many more runs the budget pays for; `sys.maxsize` if the stage has none."""
        return int(min(self.account.left / self.usage.cost + ROUNDING, sys.maxsize))

    @property
    def prior(self) -> Prior:
        """The prior of the parameters that the model receives."""
        return self.usage.prior

    @property
    def model(self) -> Model:
        return self.models.all[self.usage.model]

    def variant(self, variant: Variant) -> Self:
        """An evaluator like this one for a variant of the model. The two share the budget."""
        number = self.models.numbers.get(id(variant.model)) if variant.model else self.usage.model
        if number is None:
            raise CalibrumError("a variant with a model of its own must be among a stage's options")
        return self._for(Usage(number, variant.inputs(self.prior), variant.cost))

    @property
    def differentiable(self) -> bool:
        """Whether the model gives derivatives."""
        return self.usage.model in self.models.derivatives

    def derivatives(self, points: Array) -> list[dict[str, Array]]:
        """For each point, every output's derivatives (k, ...), or none if that run failed.

        A point costs one run.
        """
        if not self.differentiable:
            raise InputError(
                f"stage '{self.account.stage}' needs derivatives; give [model] `jacobian`"
            )
        number = self.models.derivatives[self.usage.model]
        runs = self._for(Usage(number, self.prior, self.usage.cost)).run(points)
        pairs = zip(runs.records, runs.points, strict=True)
        return [_in_inputs(record.outputs(), self.prior, point) for record, point in pairs]

    def reject(self, record: Record, reason: str) -> None:
        """Count a finished run as failed, because this stage cannot use its outputs."""
        failed = self.usage.rejected[record] = replace(record, status="failed", reason=reason)
        self.usage.journalled[record.key] = self.usage.journalled[record.key][0], failed

    def _for(self, wanted: Usage) -> Self:
        traits = wanted.model, wanted.cost, wanted.fixed
        other = copy(self)
        other.usage = next((u for u in self.usages if (u.model, u.cost, u.fixed) == traits), wanted)
        if other.usage is wanted:
            self.usages.append(wanted)
        return other

    def _use(self, points: Array, records: Sequence[Record]) -> Runs:
        records = [self.usage.rejected.get(record, record) for record in records]
        for record, point in zip(records, points.copy(), strict=True):
            self.usage.journalled[record.key] = point, record
        return Runs(points, records)


def _in_inputs(given: Outputs, prior: Prior, point: Array) -> dict[str, Array]:
    """Each output's derivatives (k, ...) at a point, from those in each parameter's values."""
    parts: dict[str, list[Array]] = {name.rpartition("/")[0]: [] for name in given}
    for output, (name, marginal) in product(parts, prior.marginals.items()):
        if not marginal.size:
            continue
        if f"{output}/{name}" not in given:
            raise InputError(f"the model's derivatives lack that of '{output}' in '{name}'")
        slopes = given[f"{output}/{name}"].values
        if marginal.vector:
            step = _STEP * np.ptp(marginal.quantile(np.array([0.25, 0.75])))
            at, moves = point[prior.columns[name]], step * np.eye(marginal.size)
            chain = (marginal.value(at + moves) - marginal.value(at - moves)) / (2 * step)
            parts[output].append(np.einsum("kv,...v->k...", chain, slopes))
        else:
            parts[output].append(slopes[None])
    return {output: np.concatenate(found) for output, found in parts.items()}
