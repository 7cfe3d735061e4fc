"""Put the forward stage's findings into words, summaries and arrays."""

import numpy as np

from calibrum.arrays import Array, Series, Tree
from calibrum.contracts.design import Layout
from calibrum.fitted import FittedSurrogate
from calibrum.response import Source
from calibrum.simulator import Runs

_LONGEST_LIST = 12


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


def surrogate_doubts(output: str, fitted: FittedSurrogate, series: Series) -> list[str]:
    """Why analyses on this surrogate cannot be trusted, if they cannot."""
    error, limit = fitted.error, fitted.surrogate.max_error
    assert error
    if np.isinf(error.total):
        return [f"too few runs could be held out to check the surrogate of '{output}'; add runs"]
    # A few values with no coordinates may be different quantities, so each must pass alone.
    separate = series.along is None and fitted.size <= _LONGEST_LIST
    worst = error.pointwise.max() if separate else error.total
    if worst <= limit:
        return []
    remedy = "add runs or try another kind of surrogate"
    if error.truncation > error.surrogate:
        remedy = "most of that is truncation, so keep more modes or add runs"
    return [
        f"on runs that it had not seen, the surrogate of '{output}' errs by {worst:.1%} of the "
        f"output's sd, above max_error ({limit:.1%}); {remedy}"
    ]


def failure_doubts(source: Source, layout: Layout, runs: Runs) -> list[str]:
    """Say how many runs failed and where, if they could bias the statistics."""
    assert source.design
    failed = ~runs.ok
    if not failed.any():
        return []
    plain = not source.surrogate and source.design.representative and layout.block == 1
    ruled_out = all(record.status in ("ok", "failed") for record in runs.records)
    if plain and ruled_out and source.design.failures == "impossible" and runs.ok.sum() > 1:
        return []
    where = _where(source.prior.names, runs.points, failed)
    remedy = "mend the solver or narrow the priors"
    if plain and source.design.failures == "unknown":
        remedy += ', or set failures = "impossible" in [design] if such points cannot occur'
    return [
        f"{failed.sum()} of the design's {len(failed)} runs failed{where}, "
        f"which can bias the statistics; {remedy}"
    ]


def _where(names: list[str], points: Array, failed: Array) -> str:
    """The input whose range among the failed runs holds the fewest successful ones."""
    if failed.all():
        return ""
    low, high = points[failed].min(axis=0), points[failed].max(axis=0)
    inside = ((points[~failed] >= low) & (points[~failed] <= high)).mean(axis=0)
    axis = int(inside.argmin())
    return f", all with {names[axis]} between {low[axis]:.4g} and {high[axis]:.4g}"
