"""The summary's numbers as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.plots import stored
from calibrum.plots.analyses import analysed, ranked_factors, ranks_factors, size_of
from calibrum.report.blocks import Block, Cell, Table, table
from calibrum.report.verdict import duration, solver_times
from calibrum.results.file import ResultFile
from calibrum.results.text import added_stages, number, posterior_cells

# These keep the sections short. summary.json holds the rest.
_MOST_TABLES = 8
_MOST_PAIRS = 15
_LONGEST_LIST = 12

_BAND = {"mean": "Mean", "sd": "sd", "q05": "5%", "q50": "Median", "q95": "95%"}
_RANGE = ("min", "mean", "max")
_INTERVAL = ("ci_low", "ci_high")
_WORDS = {
    "budget": "Budget of runs",
    "expected_shift": "Expected shift of the posterior, in sds",
    "log_likelihood_error": "Error of the log-likelihood",
    "surrogate_error": "From the surrogate",
    "truncation_error": "From truncation",
    "first": "First order",
    "mu_star": "Mean absolute effect",
    "mu": "Mean effect",
    "sigma": "sd of effects",
    "p_value": "p-value",
    "from": "Measurements",
    "to": "Values kept",
    "information": "Information, in nats",
}


def posterior(result: ResultFile) -> Table | None:
    summary = result.summary()
    if "posterior" not in summary:
        return None
    before, logs = stored.draws(result, "prior"), stored.logarithmic(result)
    shrinkage = summary.get("shrinkage", {})
    rows = (
        [
            name,
            *posterior_cells(row)[:5],
            _within(before[name], row, name in logs),
            "" if shrinkage.get(name) is None else f"{round(100 * shrinkage[name])}%",
            *posterior_cells(row)[5:],
        ]
        for name, row in summary["posterior"].items()
    )
    header = ["Parameter", *_BAND.values(), "Place in the prior", "Narrowed by", "ESS", "R-hat"]
    return table("", header, rows)


def optimised(summary: Tree) -> Table | None:
    rows = ([n, *(number(b[k]) for k in _BAND)] for n, b in summary.get("optimised", {}).items())
    return table("Optimised, not sampled", ["Hyperparameter", *_BAND.values()], rows)


def fit(summary: Tree) -> Table | None:
    counts = summary.get("observations", {})
    rows = (
        [
            name,
            f"{test['count']:,}",
            f"{empty:,}" if (empty := counts.get(name, {}).get("empty")) else "",
            *(number(test[key], 3) for key in ("rmse", "spread")),
            f"{test['coverage']:.0%}",
            *(number(test[key], 2) for key in ("p_size", "p_structure")),
        ]
        for name, test in summary.get("fit", {}).get("observations", {}).items()
    )
    header = ["Table", "Values", "Empty cells", "rms residual", "In noise sds", "In the 90% band"]
    return table("", [*header, "p for size", "p for pattern"], rows)


def predictions(summary: Tree) -> Table | None:
    """Outputs that are single numbers."""
    rows = (
        [name, *(number(np.ravel(band[key]).tolist()[0]) for key in _BAND)]
        for name, band in summary.get("predictive", {}).items()
        if "mean" in band and np.size(band["mean"]) == 1
    )
    return table("", ["Output", *_BAND.values()], rows)


def statistics(summary: Tree) -> Iterator[Table | None]:
    """A table for each analysis that does not rank factors. A field is given by its range."""
    header = ["Output", "Statistic", "Value", "95% interval", "Least", "Average", "Greatest"]
    for analysis, outputs in summary.get("analyses", {}).items():
        rows = (
            [output, " ".join(path), *_statistic(found, path, value)]
            for output, found in outputs.items()
            if not ranks_factors(found)
            for path, value in _leaves(found)
        )
        yield table(analysis, header, rows, words=2)


def stages(summary: Tree) -> Iterator[Table | None]:
    """A table of what each of the `[[stages]]` found."""
    for name, found in added_stages(summary).items():
        rows = ([" ".join(path), number(value)] for path, value in _leaves(found))
        yield table(f"{name}: {summary['stages'][name]['verdict']}", ["Finding", "Value"], rows)


def checks(summary: Tree) -> Table | None:
    """The evidence for each approximation."""
    rows = (
        [
            name,
            check["of"],
            f"{check['runs']:,}",
            number(check["error"], 2),
            number(check["limit"], 2),
        ]
        for name, stage in summary.get("stages", {}).items()
        for check in stage["checks"]
    )
    return table("", ["Stage", "Check of", "Unseen runs", "Error", "Limit"], rows, words=2)


def sensitivity(summary: Tree, folded: bool) -> Iterator[Table | None]:
    """A table of factors, the strongest first, for each output; and one of pairs if asked for."""
    for analysis, output, found in analysed(summary, ranking=True)[:_MOST_TABLES]:
        title, (_, factors) = f"{output}: {analysis}", ranked_factors(found)
        keys = [k for k, v in found.items() if isinstance(v, Mapping) and set(v) == set(factors)]
        rows = ([name, *(_estimate(found, key, name) for key in keys)] for name in factors)
        yield table(title, ["Input", *map(_words, keys)], rows, folded=folded)
        pairs = sorted(_leaves(found.get("second", {})), key=lambda leaf: -size_of(leaf[1]))
        rows = (
            [" and ".join(at), _estimate(found, "second", *at)] for at, _ in pairs[:_MOST_PAIRS]
        )
        yield table(f"{title}, strongest pairs", ["Inputs", "Second order"], rows, folded=folded)


def surrogates(summary: Tree) -> Iterator[Table | None]:
    details = summary.get("calibration", {})
    rows = ([_words(" ".join(path)), number(value, 3)] for path, value in _leaves(details))
    if details.keys() - {"log_evidence"}:
        yield table("", ["Calibration", ""], rows)
    yield _by_name("Errors are shares of the output's sd", "Output", summary.get("surrogate", {}))


def reduction(summary: Tree) -> Iterator[Block | None]:
    found = summary.get("reduction", {})
    if found.get("loss") is not None:
        yield (
            f"Measured on {found['checked_on']:,} runs, what the reduction left out could move a "
            f"posterior mean by {number(found['loss'], 2)} sds."
        )
    yield _by_name("", "Table", found.get("tables", {}))


def failures(summary: Tree) -> Table | None:
    reasons = summary.get("failures", {}).get("reasons", {})
    return table("", ["Reason", "Runs"], ([why, f"{count:,}"] for why, count in reasons.items()))


def workers(result: ResultFile) -> Table | None:
    if not (times := solver_times(result)):
        return None
    starts, seconds = times
    span = (starts + seconds).max()
    lengths = map(duration, (span, float(np.median(seconds)), seconds.max()))
    header = ["Timed runs", "First to last", "Median run", "Longest run", "Mean runs under way"]
    return table("", header, [[f"{len(seconds):,}", *lengths, f"{seconds.sum() / span:.1f}"]], 0)


def _within(prior: Array, row: Tree, log: bool) -> Cell:
    """Where the posterior's central 90% lies in the prior's central 99%."""
    ends = np.array([*np.quantile(prior, [0.005, 0.995]), row["q05"], row["q95"]], dtype=float)
    with np.errstate(all="ignore"):
        low, high, *inner = np.log(ends) if log else ends
        shares = np.clip((np.array(inner) - low) / (high - low), 0, 1)
    return (shares[0], shares[1]) if np.isfinite(shares).all() else ""


def _by_name(title: str, what: str, found: Mapping[str, Tree]) -> Table | None:
    single = (k for row in found.values() for k, v in row.items() if not isinstance(v, list | dict))
    keys = list(dict.fromkeys(single))
    rows = ([n, *(_number(row[k]) if k in row else "" for k in keys)] for n, row in found.items())
    return table(title, [what, *map(_words, keys)], rows)


def _number(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value, 3)


def _words(key: str) -> str:
    return _WORDS.get(key, key.replace("_", " ").capitalize())


def _leaves(tree: Tree, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each number, list or range, but not the ends of its interval."""
    for key, value in tree.items():
        if not isinstance(value, Mapping) or tuple(value) == _RANGE:
            yield (*path, key), value
        elif key not in _INTERVAL:
            yield from _leaves(dict(value), (*path, key))


def _statistic(found: Tree, path: tuple[str, ...], value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return ["", "", *(number(value[key]) for key in _RANGE)]
    listed = (
        ", ".join(map(number, value[:_LONGEST_LIST])) if isinstance(value, list) else number(value)
    )
    return [listed, _interval(found, path), "", "", ""]


def _estimate(found: Tree, *path: str) -> str:
    """A field's measure is its average; round-off in a share of the variance reads as 0."""
    value = _at(found, path)
    value = value.get("mean") if isinstance(value, Mapping) else value
    if isinstance(value, float) and path[0] in ("first", "total", "second"):
        value = round(value, 6) + 0.0
    interval = _interval(found, path)
    return f"{number(value, 3)} ({interval})" if interval else number(value, 3)


def _interval(found: Tree, path: tuple[str, ...]) -> str:
    ends = (_at(found, (end, *path)) for end in _INTERVAL)
    return " to ".join(number(end, 3) for end in ends if isinstance(end, float))


def _at(tree: Any, path: tuple[str, ...]) -> Any:
    """The value at a path of keys, or None if there is none."""
    for key in path:
        tree = tree.get(key) if isinstance(tree, Mapping) else None
    return tree
