"""The likelihood when a discrepancy's hyperparameters psi are optimised, not sampled.

Full Maximum a Posteriori (FMP) uses max_psi p(psi) L(theta, psi) at each theta. Kennedy-O'Hagan
(KOH) fixes the psi that maximises p(psi) times the integral of L over the prior of theta. The FMP
density bounds that integrand for every psi, so one FMP sample estimates all those integrals with
weights of at most 1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from calibrum import Array, InputError, Likelihood, Values
from calibrum_plugins.noise.discrepancy.hyperparameters import Group
from calibrum_plugins.population.target import Target
from calibrum_plugins.population.tempering import temper

# One FMP sample of this size estimates the integral at every psi.
_KOH_DRAWS = 1000
# KOH groups depend on each other through theta, so several are fitted in turn, this often at most.
_MOST_SWEEPS = 3


@dataclass(frozen=True)
class Optimised(Likelihood):
    """A likelihood whose prior lacks the hyperparameters. A KOH group acts as FMP until tuned."""

    groups: tuple[Group, ...] = ()
    fixed: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    """The values at which each KOH group, by its number, has been fixed."""
    history: list[Likelihood] = field(default_factory=list)
    """What `tuned` has returned, so that no calibration has to report it."""

    @classmethod
    def of(cls, likelihood: Likelihood) -> Likelihood:
        """Take every optimised hyperparameter out of a likelihood's prior."""
        if isinstance(likelihood, cls) or not (groups := Group.all_of(likelihood)):
            return likelihood
        full = likelihood.prior
        names = [name for group in groups for name in group.axes]
        prior = full.subset(full.marginals.keys() - names)
        if prior.dependence != full.dependence:
            raise InputError(
                f"[dependence] cannot involve {', '.join(names)}, which are optimised; "
                'use method = "full"'
            )
        result = cls(prior, likelihood.blocks, likelihood.parameters, tuple(groups))
        sampled = [n for table in result._other_tables for n in result.blocks[table].parameters]
        sigmas = [m.noise.parameter for group in groups for m, _ in group.tables.values()]
        if both := [name for name in names if name in sampled or name in sigmas]:
            raise InputError(f"'{both[0]}' is both optimised and sampled; use two parameters")
        return result

    def __call__(self, predicted: Array, points: Array) -> Array:
        values = self.sampled(points)
        parts = [self._density(number, predicted, values) for number in range(len(self.groups))]
        parts += [
            self.blocks[name].misfit.log_likelihood(predicted[:, self.rows[name]], values)
            for name in self._other_tables
        ]
        return np.sum(parts, axis=0)

    def on_basis(self, offset: Array, basis: Array) -> Callable[[Array, Array], Array]:
        within = replace(self, groups=tuple(group.within(offset, basis) for group in self.groups))
        return lambda weights, points: within(offset + weights @ basis, points)

    def values(self, predicted: Array, points: Array) -> Values:
        values = dict(self.sampled(points))
        for number, group in enumerate(self.groups):
            if number in self.fixed:
                values |= {n: np.full(len(predicted), v) for n, v in self.fixed[number].items()}
            else:
                values |= group.values(group.best_for_each(predicted, values)[0])
        return values

    def tuned(self, predict: Callable[[Array], Array], rng: np.random.Generator) -> Likelihood:
        if not self._koh:
            return self
        fmp = replace(self, fixed={})
        target = Target.of(self.prior, lambda points: fmp(predict(points), points))
        points = temper(target, target.from_prior(_KOH_DRAWS, rng), _KOH_DRAWS, rng)[0].points
        predicted, values = predict(points), self.sampled(points)
        # The groups take turns; each weighs the draws by the others' likelihood over FMP's.
        bounds = {k: fmp._density(k, predicted, values) for k in self._koh}
        ratios, fixed = {k: np.zeros(len(points)) for k in self._koh}, {}
        for k in self._koh * min(len(self._koh), _MOST_SWEEPS):
            log_weights = sum(ratios.values()) - ratios[k] - bounds[k]
            fixed[k] = self.groups[k].best_for_all(predicted, values, log_weights)
            ratios[k] = self.groups[k].at(predicted, values, fixed[k]) - bounds[k]
        self.history.append(replace(self, fixed=fixed))
        return self.history[-1]

    def as_sampled(self) -> Likelihood | None:
        return next(reversed(self.history), None) if self._koh else self

    def _density(self, number: int, predicted: Array, values: Values) -> Array:
        group = self.groups[number]
        if number in self.fixed:
            return group.at(predicted, values, self.fixed[number])
        return group.best_for_each(predicted, values)[1]

    @property
    def _koh(self) -> list[int]:
        return [number for number, group in enumerate(self.groups) if group.method == "koh"]

    @cached_property
    def _other_tables(self) -> list[str]:
        return [name for name in self.blocks if all(name not in g.tables for g in self.groups)]
