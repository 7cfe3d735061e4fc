"""Fit a study's reducers on prior runs, and pose its likelihood in the values that they keep."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from calibrum.arrays import Array, Tree, Values
from calibrum.errors import CalibrumError
from calibrum.evaluation.evaluator import Evaluator
from calibrum.observations.likelihood import Block, Likelihood, Stack
from calibrum.observations.misfit import Measurements
from calibrum.observations.projection import Projection
from calibrum.observations.reducer import Reducer, Snapshots

TOGETHER = "observations"
"""The name of the one block that remains when all the tables are reduced together."""

_NOISE_CANDIDATES = 200
"""So many prior draws of the noise parameters include some of about the right size."""
_TRIES_PER_RUN = 3
"""With no budget, failed runs are replaced until this many times the wanted runs are made."""


@dataclass(frozen=True)
class Reduced:
    """A likelihood after its reducers, and the map to it from the full one."""

    full: Likelihood
    likelihood: Likelihood
    projections: Mapping[str, tuple[Projection, slice]] = field(default_factory=dict)
    """Each reduced block, with the part of the full vector that it stands for."""
    details: Tree = field(default_factory=dict)
    """How many `runs` the reducers were fitted on, and what each says of itself, in `tables`."""

    def __call__(self, predicted: Array) -> Array:
        """Full predictions (n, m) as those that `likelihood` takes."""
        if not self.projections:
            return predicted
        parts = []
        for name in self.likelihood.blocks:
            if name in self.projections:
                projection, columns = self.projections[name]
                parts.append(projection.reduce(predicted[:, columns]))
            else:
                parts.append(predicted[:, self.full.rows[name]])
        return np.hstack(parts)


class Pilot:
    """Runs at draws from the prior, which all of a study's reducers share."""

    def __init__(self, evaluate: Evaluator, rng: np.random.Generator) -> None:
        self.prior, self._evaluate, self._rng = evaluate.prior, evaluate, rng
        self.points = np.empty((0, self.prior.dimension))
        self.outputs = np.empty((0, 0))
        self.tried = 0

    def extend(self, count: int, insist: bool) -> bool:
        """Work toward `count` good runs, and say whether any run was made.

        Failed runs are replaced, within reason. Half of a budget is left for the calibration,
        unless the reducer `insist`s that it cannot start with fewer runs.
        """
        budget = self._evaluate.account.budget
        most = _TRIES_PER_RUN * count if budget is None else budget // 2
        if insist:
            most = max(most, count)
        lacking = min(count - len(self.points), most - self.tried)
        if lacking <= 0:
            return False
        points = self.prior.sample(lacking, self._rng)
        outputs = self._evaluate(points)
        good = np.isfinite(outputs).all(axis=1)
        self.points = np.concatenate([self.points, points[good]])
        self.outputs = np.concatenate([self.outputs.reshape(-1, outputs.shape[1]), outputs[good]])
        self.tried += lacking
        return True


def fit_reducers(
    full: Likelihood, reducers: Mapping[str | None, Reducer], pilot: Pilot, rng: np.random.Generator
) -> Reduced:
    """Fit the reducer of each named table, or under the key None the one for all of them."""
    candidates = full.sampled(full.prior.sample(_NOISE_CANDIDATES, rng))
    blocks, projections, details = dict(full.blocks), {}, {}
    for table, reducer in reducers.items():
        stack = Stack({table: full.blocks[table]}) if table else full.stack
        columns = full.rows[table] if table else slice(None)
        projection, found = _fit(reducer, stack, columns, pilot, candidates)
        name, observed = table or TOGETHER, projection.observed
        blocks = (blocks if table else {}) | {name: Block(Measurements(observed), projection)}
        projections[name] = projection, columns
        details[name] = {"from": len(stack.observed), "to": len(observed), **found}
    likelihood = replace(full, blocks=blocks)
    return Reduced(full, likelihood, projections, {"runs": pilot.tried, "tables": details})


def _fit(
    reducer: Reducer, stack: Stack, columns: slice, pilot: Pilot, candidates: Values
) -> tuple[Projection, Tree]:
    dimension = pilot.prior.dimension
    first = reducer.runs_needed(dimension, None)
    while pilot.extend(first, insist=True):
        pass
    if len(pilot.points) < 2:
        raise CalibrumError(
            f"only {len(pilot.points)} of {pilot.tried} runs succeeded, too few to fit a reducer; "
            "`calibrum status` shows why they failed"
        )
    along = next(iter(stack.blocks.values())).measurements.along if len(stack.blocks) == 1 else None
    while True:
        outputs = pilot.outputs[:, columns]
        reference, offset = _best_fit(stack, outputs, candidates)
        noise = stack.root(reference)
        snapshots = Snapshots(outputs, pilot.points, along, pilot.prior, stack.observed, noise)
        if not pilot.extend(reducer.runs_needed(dimension, snapshots), insist=False):
            break
    reduction = reducer.fit(snapshots)
    weights = reduction.weights(stack.observed)
    return Projection.of(stack, reference, offset, weights), reduction.details()


def _best_fit(stack: Stack, outputs: Array, candidates: Values) -> tuple[Values, Array]:
    """Noise values (1,) that suit the data, and the mix (m,) of the runs that the data suggest.

    The mix is the posterior mean of an output that is Gaussian with the runs' own moments.
    """
    mean = outputs.mean(axis=0)

    def mix(values: Values) -> Array:
        root = stack.root(values)
        spread = root.solve(outputs - mean)
        gram = spread @ spread.T + (len(outputs) - 1) * np.eye(len(outputs))
        shares = np.linalg.lstsq(gram, spread @ root.solve(stack.observed - mean))[0]
        return mean + root.times(shares @ spread)

    values = {name: np.quantile(draws, [0.5]) for name, draws in candidates.items()}
    if values:
        density = stack.on_basis(mix(values), np.zeros((1, len(mean))))
        best = np.nanargmax(density(np.zeros((_NOISE_CANDIDATES, 1)), candidates))
        values = {name: draws[[best]] for name, draws in candidates.items()}
    return values, mix(values)
