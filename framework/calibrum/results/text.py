"""A result's summary as plain text: the tables, then the verdict."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10
from typing import Any

from calibrum.arrays import Tree

VERDICTS = {
    "exact": "computed on the model itself",
    "verified": "its approximations agreed with solver runs that they had not seen",
    "unverified": "saved, but do not rely on it",
}
_OF_THE_HOST = ("runs", "verdict", "reasons", "checks")
_WIDTH = 100
_MOST_ROWS = 60


def render(summary: Tree) -> str:
    """Everything that `calibrum run` prints."""
    parts = []
    if "posterior" in summary:
        rows = [[name, *posterior_cells(row)] for name, row in summary["posterior"].items()]
        parts.append(
            table(["Posterior", "mean", "sd", "5%", "median", "95%", "ESS", "R-hat"], rows)
        )
    for key in ("surrogate", "analyses"):
        for title, content in summary.get(key, {}).items():
            parts.extend(_sections(f"{key} {title}" if key == "surrogate" else title, content))
    for name, content in added_stages(summary).items():
        parts.extend(_sections(name, content))
    fit = summary.get("fit", {}).get("message")
    parts += [_wrap(note) for note in filter(None, [fit, *summary.get("notes", [])])]
    runs = summary["runs"]
    lines = [f"Solver runs: {runs['total']:,} ({runs['new']:,} new, {runs['failed']:,} failed)"]
    if failures := summary.get("failures"):
        lines += [_wrap(f"{n:,} x {why}", "  ") for why, n in failures["reasons"].items()]
        ranges = [f"{n} {low:.4g} to {high:.4g}" for n, (low, high) in failures["ranges"].items()]
        lines.append(_wrap("They lie within: " + ", ".join(ranges[:_MOST_ROWS]), "  "))
    lines.append(f"Verdict: {summary['verdict']} ({VERDICTS[summary['verdict']]})")
    lines += [_wrap(reason, "  - ") for reason in summary["reasons"]]
    return "\n\n".join([*parts, "\n".join(lines)])


def added_stages(summary: Tree) -> dict[str, Tree]:
    """What each of the `[[stages]]` found, without the host's own account of it."""
    stages = summary.get("stages", {}).items()
    found = {n: {k: v for k, v in stage.items() if k not in _OF_THE_HOST} for n, stage in stages}
    return {name: content for name, content in found.items() if content}


def posterior_cells(row: Mapping[str, Any]) -> list[str]:
    """One parameter's statistics, each location with the digits that its spread supports."""
    sd, size = row["sd"], abs(row["mean"] or 0)
    digits = min(15, max(3, floor(log10(size / sd)) + 3)) if sd and size else 3
    located = [number(row[key], digits) for key in ("mean", "q05", "q50", "q95")]
    ess, rhat = (
        "-" if row[key] is None else format(row[key], style)
        for key, style in (("ess", ".0f"), ("rhat", ".3f"))
    )
    return [located[0], number(sd, 3), *located[1:], ess, rhat]


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, list):
        shown = ", ".join(number(part, digits) for part in value[:4])
        return f"[{shown}{', ...' if len(value) > 4 else ''}]"
    if not isinstance(value, float):
        return "undefined" if value is None else str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 and digits < 5 else f"{value:.{digits}g}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: names to the left, numbers to the right."""
    lines = [header, *rows[:_MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = [
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    ]
    if len(rows) > _MOST_ROWS:
        text.append(f"... and {len(rows) - _MOST_ROWS} more, in summary.json")
    return "\n".join(text)


def _sections(title: str, content: Any) -> Iterator[str]:
    """Any nested summary, as a table for each level that holds numbers."""
    if not isinstance(content, Mapping):
        yield f"{title}: {number(content)}"
        return
    nested = {key: part for key, part in content.items() if isinstance(part, Mapping)}
    flat = {k: p for k, p in nested.items() if not any(isinstance(v, Mapping) for v in p.values())}
    if rows := [[key, number(part)] for key, part in content.items() if key not in nested]:
        yield table([title, ""], rows)
    alike: dict[tuple[str, ...], list[str]] = {}
    for key, part in flat.items():
        alike.setdefault(tuple(part), []).append(key)
    for names, keys in alike.items():
        rows = [[name, *(number(flat[key][name]) for key in keys)] for name in names]
        yield table([title, *keys], rows)
    for key, part in nested.items():
        if key not in flat:
            yield from _sections(f"{title}, {key}", part)


def _wrap(text: str, lead: str = "") -> str:
    hanging = " " * len(lead)
    return textwrap.fill(
        text, _WIDTH, initial_indent=lead, subsequent_indent=hanging, break_long_words=False
    )
