"""Put the forward stage's findings into summaries and arrays."""

import numpy as np

from calibrum.arrays import Series, Tree
from calibrum.surrogates.fitted import FittedSurrogate

_LONGEST_LIST = 12
_MOST_PAIRS = 1000


def summarise(maps: Tree) -> Tree:
    """Maps (m,) as JSON: a number for a scalar, a short list, or a field's least, mean and most."""
    summary: Tree = {}
    for key, values in maps.items():
        if isinstance(values, dict):
            if inner := summarise(values):
                summary[key] = inner
        elif values.ndim == 1 and len(values) <= _LONGEST_LIST:
            summary[key] = values.squeeze().tolist()
        elif values.ndim == 1:
            known = values[np.isfinite(values)]
            known = known if len(known) else np.array([np.nan])
            summary[key] = {"min": known.min(), "mean": known.mean(), "max": known.max()}
    return summary


def shaped(maps: Tree, series: Series) -> Tree:
    """Maps (..., m) in the shape of the output, with its coordinates as `along`."""

    def reshape(tree: Tree) -> Tree:
        return {
            key: reshape(values)
            if isinstance(values, dict)
            else values.reshape(values.shape[:-1] + series.values.shape[1:])
            for key, values in tree.items()
        }

    return reshape(maps) | ({} if series.along is None else {"along": series.along})


def describe_surrogate(fitted: FittedSurrogate) -> Tree:
    """A surrogate's part of the summary."""
    assert fitted.error
    described = {"error": fitted.error.total, **fitted.predictor.details()}
    if fitted.reduction:
        described["modes"] = fitted.predictor.predict(fitted.prior.quantiles([0.5])).shape[1]
        described["surrogate_error"] = fitted.error.surrogate
        described["truncation_error"] = fitted.error.truncation
    return described


def held_out_pairs(fitted: FittedSurrogate) -> Tree:
    """Values (k,) of some unseen runs, as the solver and the surrogate gave them."""
    assert fitted.trial
    assert fitted.training
    trial, rng = fitted.trial, np.random.default_rng(0)
    runs = np.sort(rng.permutation(len(trial.rows))[:_MOST_PAIRS])
    columns = np.sort(rng.permutation(fitted.size)[: _MOST_PAIRS // max(len(runs), 1)])
    return {
        "solver": fitted.training[1][np.ix_(trial.rows[runs], columns)].ravel(),
        "surrogate": trial.predicted.rows(runs).columns(columns).values().ravel(),
    }
