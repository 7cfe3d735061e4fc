"""A fitted surrogate as a tree of strings and arrays, and back."""

import json
from dataclasses import asdict
from typing import Any, TypeVar

from calibrum.arrays import Tree
from calibrum.errors import InputError
from calibrum.loading.description import describe
from calibrum.loading.options import Origin, find_plugin, validate
from calibrum.loading.registry import Registry
from calibrum.priors.marginal import Marginal
from calibrum.priors.prior import Prior
from calibrum.surrogates.approximation import Approximation
from calibrum.surrogates.error import SurrogateError

_FORMAT = "calibrum surrogate 1"
_Fitted = TypeVar("_Fitted", bound=Approximation)


def to_state(
    fitted: Approximation, error: SurrogateError | None, registry: Registry | None
) -> Tree:
    """The options, the error, and what was learnt or else the runs to learn it from again."""
    options = {
        "surrogate": fitted.surrogate,
        "parameters": fitted.prior.marginals,
        "dependence": fitted.prior.dependence,
    }
    tables = describe(options, registry)
    for table in tables["parameters"].values():
        table.pop("logarithmic", None)
    tree: Tree = {"format": _FORMAT, "options": json.dumps(tables)}
    if error:
        tree["error"] = asdict(error)
    try:
        learnt = fitted.predictor.state()
        reduction = {"reduction": fitted.reduction.state()} if fitted.reduction else {}
    except NotImplementedError:
        learnt, reduction = None, {}
    if learnt is not None:
        return {**tree, "predictor": learnt, **reduction}
    if not fitted.training:
        raise InputError("a predictor with neither a state nor training runs cannot be saved")
    return {**tree, "training": dict(zip("xy", fitted.training, strict=True))}


def from_state(
    cls: type[_Fitted], tree: Tree, registry: Registry | None
) -> tuple[_Fitted, SurrogateError | None]:
    """The inverse of `to_state`."""
    if tree.get("format") != _FORMAT:
        raise InputError(f"expected the format '{_FORMAT}', found {tree.get('format')!r}")
    origin, options = Origin(registry or Registry()), json.loads(tree["options"])
    plugin = find_plugin("surrogate", options["surrogate"].pop("kind"), origin.registry)
    surrogate: Any = validate(plugin, options["surrogate"], origin, "surrogate")
    marginals = {
        name: validate(Marginal, table, origin, f"parameter '{name}'")  # type: ignore[type-abstract]
        for name, table in options["parameters"].items()
    }
    prior = Prior(marginals, options["dependence"])
    error = SurrogateError(**tree["error"]) if "error" in tree else None
    if "training" in tree:
        return cls.fit(surrogate, prior, **tree["training"]), error
    reducer = surrogate.reducer if "reduction" in tree else None
    reduction = reducer.restore(tree["reduction"]) if reducer else None
    return cls(surrogate, prior, surrogate.restore(prior, tree["predictor"]), reduction), error
