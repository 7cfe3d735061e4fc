"""The factors of a sensitivity analysis: parameters, or named groups of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from calibrum import Array, InputError, Prior, suggest


def factors_of(prior: Prior, groups: Mapping[str, Sequence[str]]) -> dict[str, Array]:
    """Which coordinates (d,) each factor holds. A parameter in no group is a factor itself."""
    uncertain = [name for name, marginal in prior.marginals.items() if marginal.size]
    owner: dict[str, str] = {}
    for group, members in groups.items():
        if not members:
            raise InputError(f"group '{group}' is empty")
        for member in members:
            if member not in uncertain:
                raise InputError(
                    f"group '{group}': '{member}' is not an uncertain input of the model; "
                    f"{suggest(member, uncertain)}"
                )
            if owner.setdefault(member, group) != group:
                raise InputError(f"'{member}' is in two groups, '{owner[member]}' and '{group}'")
    factors: dict[str, Array] = {}
    for name in uncertain:
        if name in groups and name not in owner:
            raise InputError(f"group '{name}' has the name of a parameter that is not in it")
        held = factors.setdefault(owner.get(name, name), np.zeros(prior.dimension, dtype=bool))
        held[prior.columns[name]] = True
    return factors


def independent_factors(prior: Prior, groups: Mapping[str, Sequence[str]]) -> dict[str, Array]:
    """`factors_of`, refused unless the factors are independent of each other."""
    factors = factors_of(prior, groups)
    if prior.independent:
        return factors
    fixed = [name for name, marginal in prior.marginals.items() if not marginal.size]
    inside = [prior.subset([*groups.get(name, [name]), *fixed]).dependence for name in factors]
    across = [
        f"'{t}'"
        for t in prior.dependence.constraints
        if all(t not in part.constraints for part in inside)
    ]
    across += [
        f"the correlation of {pair[0]} and {pair[1]}"
        for pair in prior.dependence.correlations
        if pair[2] and all(pair not in part.correlations for part in inside)
    ]
    if across:
        raise InputError(
            f"Sobol indices need independent inputs, which {across[0]} rules out; put the inputs "
            'that depend on each other in one of `groups`, or use the analysis "hsic"'
        )
    return factors
