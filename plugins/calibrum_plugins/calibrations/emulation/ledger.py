"""The solver runs of one calibration, and its budget."""

import numpy as np

from calibrum import Array, CalibrumError, Prior, Problem, latin_hypercube

_TRIAL_DESIGNS = 30


class Ledger:
    """Inputs (n, k) and predicted observations (n, m) of every run, the inherited ones first."""

    def __init__(self, problem: Problem, budget: int) -> None:
        self.problem, self.budget = problem, budget
        sizes = problem.inputs.dimension, len(problem.likelihood.observed)
        inputs, predicted = problem.known or [np.empty((0, size)) for size in sizes]
        self.inputs: Array = inputs
        self.predicted: Array = predicted
        self.left = max(0, budget - problem.spent)
        """How many more runs may be made."""

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def ok(self) -> Array:
        return np.isfinite(self.predicted[:, 0])

    def run(self, inputs: Array) -> Array:
        """Run as many of the inputs as the budget allows, and return their predictions."""
        inputs = inputs[: self.left]
        predicted = self.problem.evaluate(inputs) if len(inputs) else self.predicted[:0]
        self.inputs = np.concatenate([self.inputs, inputs])
        self.predicted = np.concatenate([self.predicted, predicted])
        self.left -= len(inputs)
        return predicted

    def cover_prior(self, count: int, rng: np.random.Generator) -> None:
        """Spread runs over the prior until there are `count`, and half of that many are good."""
        prior = self.problem.inputs
        inherited = np.isfinite(prior.log_density(self.inputs)).sum()
        if inherited < count:
            self.run(spread_out(prior, count - inherited, rng))
        while self.left and (lacking := max(2, count // 2) - self.ok.sum()) > 0:
            self.run(spread_out(prior, 2 * lacking, rng))
        if self.ok.sum() < 2:
            raise CalibrumError(
                f"only {self.ok.sum()} of {len(self)} solver runs succeeded, too few to learn "
                "from; `calibrum status` shows why they failed"
            )


def spread_out(prior: Prior, count: int, rng: np.random.Generator) -> Array:
    """A Latin hypercube (count, k) under the prior: of several, the one with the widest gaps."""
    from scipy.spatial.distance import pdist

    trials = [latin_hypercube(prior, count, rng) for _ in range(_TRIAL_DESIGNS)]
    return max(trials, key=lambda points: pdist(prior.to_unit(points[:500])).min(initial=1))
