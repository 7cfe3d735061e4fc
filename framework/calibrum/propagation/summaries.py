"""Put the forward stage's findings into summaries and arrays."""

import numpy as np

from calibrum.arrays import Series, Tree
from calibrum.evaluation.checks import Check
from calibrum.propagation.analysis import Statistics
from calibrum.stages.findings import Findings
from calibrum.surrogates.fitted import FittedSurrogate

_LONGEST_LIST = 12
"""The summary lists the statistics of an output this short, and sums up a longer one."""
_MOST_PAIRS = 1000
"""So many points fill a plot of the surrogate against the solver."""


def analysis_findings(name: str, output: str, found: Statistics, series: Series) -> Findings:
    """What one analysis found for one output."""
    return Findings(
        {"analyses": {name: {output: summarise(found.maps) | found.overall}}},
        {"analyses": {name: {output: shaped(found.maps, series)}}},
        doubts=tuple(f"{name} of '{output}': {doubt}" for doubt in found.doubts),
    )


def surrogate_findings(output: str, fitted: FittedSurrogate, series: Series) -> Findings:
    """An output's surrogate, with its error on unseen runs."""
    assert fitted.error and fitted.trial and fitted.training
    error, limit, name = fitted.error, fitted.surrogate.max_error, f"the surrogate of '{output}'"
    summary = {"error": error.total, **fitted.predictor.details()}
    if fitted.reduction:
        summary["modes"] = fitted.predictor.predict(fitted.prior.quantiles([0.5])).shape[1]
        summary |= {"surrogate_error": error.surrogate, "truncation_error": error.truncation}
    arrays = shaped({"error": error.pointwise}, series) | {"held_out": held_out_pairs(fitted)}
    doubt = error.doubt(limit, series.along is not None)
    return Findings(
        {"surrogate": {output: summary}},
        {"surrogate_errors": {output: arrays}},
        checks=(Check(fitted.training[0][fitted.trial.rows], error.total, limit, name),),
        doubts=(f"{name} {doubt}",) if doubt else (),
        surrogates={output: fitted},
    )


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


def held_out_pairs(fitted: FittedSurrogate) -> Tree:
    """Values (k,) of some unseen runs, as the solver and the surrogate gave them."""
    assert fitted.trial and fitted.training
    trial, rng = fitted.trial, np.random.default_rng(0)
    runs = np.sort(rng.permutation(len(trial.rows))[:_MOST_PAIRS])
    columns = np.sort(rng.permutation(fitted.size)[: _MOST_PAIRS // max(len(runs), 1)])
    return {
        "solver": fitted.training[1][np.ix_(trial.rows[runs], columns)].ravel(),
        "surrogate": trial.predicted.rows(runs).columns(columns).values().ravel(),
    }
