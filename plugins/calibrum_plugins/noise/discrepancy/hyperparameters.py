"""The search for the best hyperparameters of the discrepancies that share some."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from calibrum import Array, InputError, Likelihood, Prior, Values, batches
from calibrum_plugins.noise.discrepancy.lattice import LatticeAxis, Objective, maximise
from calibrum_plugins.noise.discrepancy.misfit import DiscrepancyMisfit

# A step of the search tries 3^k - 1 neighbours, for k hyperparameters.
_MOST_SHARED = 6
# A scan holds the terms of every length for each prediction, so it takes only so many.
_BATCH = 256


@dataclass(frozen=True)
class Group:
    """Tables that share hyperparameters, which must therefore be optimised together."""

    prior: Prior
    tables: Mapping[str, tuple[DiscrepancyMisfit, slice]]

    @classmethod
    def all_of(cls, likelihood: Likelihood) -> list["Group"]:
        """Sort a study's optimised discrepancies into groups, and check that each stands alone."""
        groups: list[Group] = []
        for name, block in likelihood.blocks.items():
            if isinstance(block.misfit, DiscrepancyMisfit) and block.misfit.method != "full":
                tables = {name: (block.misfit, likelihood.rows[name])}
                own = cls(likelihood.prior, tables).axes.keys()
                for linked in [group for group in groups if own & group.axes.keys()]:
                    groups = [group for group in groups if group is not linked]
                    tables = {**linked.tables, **tables}
                if own:
                    groups.append(cls(likelihood.prior, tables))
        for group in groups:
            where = f"observations.{', '.join(group.tables)}"
            if len({misfit.method for misfit, _ in group.tables.values()}) > 1:
                raise InputError(f"{where}: tables that share a hyperparameter need one `method`")
            if len(group.axes) > _MOST_SHARED:
                raise InputError(
                    f"{where}: {len(group.axes)} linked hyperparameters cannot be optimised, only "
                    f'{_MOST_SHARED}; share all of them or none, or use method = "full"'
                )
        return groups

    @property
    def method(self) -> str:
        """How the tables treat their hyperparameters."""
        return next(misfit.method for misfit, _ in self.tables.values())

    @cached_property
    def axes(self) -> dict[str, LatticeAxis]:
        """The lattice, by hyperparameter."""
        marginals = self.prior.marginals
        return {
            name: LatticeAxis.of(marginals[name], scale=misfit.is_scale(name))
            for misfit, _ in self.tables.values()
            for name in (misfit.amplitude, misfit.shape)
            if isinstance(name, str) and marginals[name].size
        }

    def within(self, offset: Array, basis: Array) -> "Group":
        """This group, for predictions `offset + weights @ basis` only."""
        tables = {
            name: (misfit.within(offset[rows], basis[:, rows]), rows)
            for name, (misfit, rows) in self.tables.items()
        }
        return replace(self, tables=tables)

    def values(self, nodes: Array) -> dict[str, Array]:
        """The hyperparameters (n,) at nodes (n, k)."""
        return {name: axis.nodes[nodes[:, i]] for i, (name, axis) in enumerate(self.axes.items())}

    def best_for_each(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        """Each prediction's best node (n, k), and log p(psi) L there (n,)."""
        axes = list(self.axes.values())
        found = [maximise(f, len(rows), axes) for f, rows in self._batches(predicted, values)]
        return np.vstack([nodes for nodes, _ in found]), np.hstack([top for _, top in found])

    def best_for_all(
        self, predicted: Array, values: Values, log_weights: Array
    ) -> dict[str, float]:
        """The psi that maximises p(psi) times the weighted sum of the predictions' L."""
        axes, near = self.axes, self.within(predicted[0], predicted - predicted[0])
        objectives = list(near._batches(predicted, values))

        def log_sum(_: Array, nodes: Array) -> Array:
            terms = np.vstack([objective(rows, nodes) for objective, rows in objectives])
            return logsumexp(terms + log_weights[:, None], axis=0, keepdims=True)

        def between(node: Array) -> dict[str, float]:
            return {name: axes[name].at(i) for name, i in zip(axes, node, strict=True)}

        def loss(node: Array) -> float:
            psi = between(node)
            log_prior = sum(self.prior.marginals[n].log_density(np.array([psi[n]]))[0] for n in psi)
            return -log_prior - logsumexp(near.at(predicted, values, psi) + log_weights)

        # Amplitude and length trade off along a ridge, where the best node may be several from
        # the best point. The whole posterior's width hangs on this one choice.
        start = maximise(log_sum, 1, list(axes.values()))[0][0]
        last = np.array([len(axis.nodes) - 1 for axis in axes.values()])
        simplex = np.vstack([start, start + np.diag(np.where(2 * start < last, 1, -1))])
        options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 1e-3}
        bounds = [(0, end) for end in last]
        return between(
            minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=options).x
        )

    def at(self, predicted: Array, values: Values, psi: Mapping[str, float]) -> Array:
        """The log-likelihood (n,) of each prediction at one psi."""
        values = {**values, **{name: np.full(len(predicted), psi[name]) for name in psi}}
        parts = [m.log_likelihood(predicted[:, rows], values) for m, rows in self.tables.values()]
        return np.sum(parts, axis=0)

    def _batches(self, predicted: Array, values: Values) -> Iterator[tuple[Objective, Array]]:
        for part in batches(max(len(predicted), 1), 1, _BATCH):
            objective = self._objective(predicted[part], {n: v[part] for n, v in values.items()})
            yield objective, np.arange(len(predicted[part]))

    def _objective(self, predicted: Array, values: Values) -> Objective:
        scans = [
            (misfit, misfit.scan(predicted[:, rows], values, self._nodes(misfit.shape)))
            for misfit, rows in self.tables.values()
        ]

        def log_likelihood(rows: Array, nodes: Array) -> Array:
            index: dict[float | str, Array] = {n: nodes[..., i] for i, n in enumerate(self.axes)}
            only = np.zeros((1, 1), dtype=int)
            total = np.zeros(1)
            for misfit, scan in scans:
                amplitudes = self._nodes(misfit.amplitude)[index.get(misfit.amplitude, only)]
                total = total + scan(rows, amplitudes, index.get(misfit.shape, only))
            return total

        return log_likelihood

    def _nodes(self, option: float | str) -> Array:
        if not isinstance(option, str):
            return np.array([option])
        fixed = self.prior.marginals[option].quantile
        return self.axes[option].nodes if option in self.axes else fixed(np.array([0.5]))
