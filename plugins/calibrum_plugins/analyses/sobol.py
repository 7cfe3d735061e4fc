"""Sobol indices: the share of an output's variance that each input causes."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import Field

from calibrum import (
    Analysis,
    Array,
    Ensemble,
    Expansion,
    InputError,
    Limits,
    Response,
    Source,
    Statistics,
    Tree,
    varies,
)
from calibrum_plugins.analyses.pick_freeze import Variances, estimate, local_margins
from calibrum_plugins.designs.factors import independent_factors
from calibrum_plugins.designs.saltelli import Saltelli, blocks, swaps

_MOST_FOR_SECOND = 12
"""Second-order indices grow as the factors squared times the values, so both must be few."""
_MOST_VALUES = 30_000_000


class SobolIndices(Analysis):
    """First-order, total and second-order indices, for each value and for a field as a whole.

    They come from chaos coefficients, from draws of any other surrogate, or from the runs of a
    `saltelli` design.
    """

    groups: dict[str, list[str]] = Field(default={})
    """Parameters that count as one factor, as in `{ soil = ["K", "porosity"] }`."""
    second: bool | None = None
    """Give second-order indices. By default, for up to 12 factors where they cost nothing more."""
    samples: int | None = Field(default=None, ge=16, le=2**22)
    """Saltelli blocks drawn from a surrogate that is not a chaos. By default, up to 16,384."""
    resamples: int = Field(default=100, ge=10, le=100_000)
    """Bootstrap resamples for the confidence intervals."""

    def check(self, source: Source) -> None:
        if source.posterior:
            raise InputError(
                "Sobol indices need independent inputs, and under a posterior they depend on each "
                'other; use the analysis "hsic"'
            )
        self._factors(source)
        if source.surrogate:
            return
        if not isinstance(source.design, Saltelli):
            raise InputError(
                "Sobol indices cannot be estimated from this design's runs alone; add "
                "a [surrogate] such as 'pce', or use the 'saltelli' design"
            )
        if self.second and not source.design.second:
            raise InputError("second-order indices need `second = true` in the 'saltelli' design")
        if self.groups and _as_sets(self.groups) != _as_sets(source.design.groups):
            raise InputError("the 'saltelli' design must have the same `groups`")

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        factors, fitted = self._factors(response.source), response.surrogate
        expansion = fitted.expansion() if fitted else None
        if fitted is None:
            found = self._of_design(response, len(factors), rng)
        elif expansion and expansion.degrees is not None:
            cheap = max(len(factors), fitted.size) <= _MOST_FOR_SECOND
            found = _of_chaos(expansion, factors, cheap if self.second is None else self.second)
        else:
            from_b = swaps(factors, bool(self.second))
            width = fitted.ensemble(fitted.prior.quantiles([0.5])).factors.size + from_b.shape[1]
            affordable = int(np.log2(_MOST_VALUES / len(from_b) / width))
            count = self.samples or 2 ** int(np.clip(affordable, 8, 14))
            ensemble = fitted.ensemble(blocks(fitted.prior, from_b, count, rng))
            found = estimate(ensemble, len(factors), len(from_b), self.resamples, rng)
        return _statistics(found, list(factors), response)

    def _factors(self, source: Source) -> dict[str, Array]:
        designed = source.design.groups if isinstance(source.design, Saltelli) else {}
        return independent_factors(source.prior, self.groups or designed)

    def _of_design(self, response: Response, factors: int, rng: np.random.Generator) -> Variances:
        design = response.source.design
        assert isinstance(design, Saltelli)
        from_b = swaps(self._factors(response.source), design.second)
        points, values = response.whole_blocks(len(from_b))
        some = points[:: len(points) // 64 + 1]
        if not np.array_equal(some, np.where(from_b, some[:, -1:], some[:, :1])):
            raise InputError("these points are not those of the 'saltelli' design, in its order")
        if design.second and self.second is False:
            values = values.reshape(len(points), len(from_b), -1)[:, [*range(factors + 1), -1]]
            values = values.reshape(-1, values.shape[-1])
        size = len(values) // len(points)
        found = estimate(Ensemble(values), factors, size, self.resamples, rng)
        if values.shape[1] == 1:
            return found
        return replace(found, local_margins=local_margins(values, found, factors, size))


def _of_chaos(expansion: Expansion, factors: dict[str, Array], second: bool) -> Variances:
    """Each part is the sum of the squared coefficients of the terms in just those factors."""
    assert expansion.degrees is not None
    involved = np.array([expansion.degrees[:, held].any(axis=1) for held in factors.values()])
    order = involved.sum(axis=0)
    i, j = np.triu_indices(len(factors) if second else 0, 1)
    chosen = [involved & (order == 1), involved, involved[i] & involved[j] & (order == 2)]
    masks = np.vstack([*chosen, order > 0]).astype(float)
    sums = expansion.terms.map(lambda block: {"sums": masks @ np.square(block).T})["sums"]
    return Variances(sums[:-1], sums[-1], expansion.mean)


def _statistics(found: Variances, names: list[str], response: Response) -> Statistics:
    moving = varies(found.mean, found.whole)
    if len(moving) > Limits.SEPARATE_VALUES:
        # Where a field is held at zero, its round-off is that of the values elsewhere.
        moving &= varies(np.sqrt(found.whole.max()) + np.abs(found.mean).max(), found.whole)
    error = response.surrogate.error if response.surrogate and len(moving) > 1 else None
    resolved = moving & (error.pointwise < 0.5) if error else moving
    overall = found.parts[:, moving].sum(axis=1) / (found.whole[moving].sum() or np.nan)
    summary = _named(overall.tolist(), names)
    if found.margins is not None:
        summary["ci_low"] = _named((overall - found.margins).tolist(), names)
        summary["ci_high"] = _named((overall + found.margins).tolist(), names)
    indices = found.parts / np.where(resolved, found.whole, np.nan)
    maps = _named(indices, names)
    if found.local_margins is not None:
        maps["ci_low"] = _named(indices - found.local_margins, names)
        maps["ci_high"] = _named(indices + found.local_margins, names)
    return Statistics(maps, summary)


def _named(indices: Any, names: list[str]) -> Tree:
    rows = iter(indices)
    tree: Tree = {order: {name: next(rows) for name in names} for order in ("first", "total")}
    for (one, other), row in zip(combinations(names, 2), rows, strict=False):
        tree.setdefault("second", {}).setdefault(one, {})[other] = row
    return tree


def _as_sets(groups: dict[str, list[str]]) -> dict[str, set[str]]:
    return {name: set(members) for name, members in groups.items()}
