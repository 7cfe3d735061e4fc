"""The top of a report: whether to trust the result, in plain words."""

from dataclasses import dataclass

from calibrum.arrays import Array
from calibrum.plots.campaign import run_times
from calibrum.report.blocks import cut
from calibrum.results.file import Result

_MOST_SENTENCES = 20
_SHORTEST_TIMED = 1e-3
_MEANINGS = {
    "exact": (
        "These numbers come from the model itself, and passed every check.",
        "No surrogate stands between them and the solver. Their only error is that of sampling.",
    ),
    "verified": (
        "These numbers passed their checks against the solver.",
        "They rest on an approximation, which agreed with solver runs that it had not seen.",
    ),
    "unverified": (
        "Do not rely on these numbers yet.",
        "Every solver run is saved. Change what is named below, and run the study again.",
    ),
}
_LIMIT = (
    "The verdict is about the computation. It cannot vouch for the model or the priors, or rule "
    "out behaviour that no run hinted at."
)


@dataclass(frozen=True)
class Headline:
    study: str
    finished: str
    task: str
    verdict: str
    claim: str
    meaning: str
    reasons: list[str]
    misfit: str
    """Why the model cannot explain the data, if it cannot."""
    notes: list[str]
    figures: list[tuple[str, str]]


def headline(result: Result) -> Headline:
    summary = result.summary()
    runs, fit, verdict = summary["runs"], summary.get("fit", {}), summary["verdict"]
    figures = [(f"{runs['total']:,}", "solver runs"), (f"{runs['failed']:,}", "failed")]
    if times := solver_times(result):
        figures.append((duration(times[1].sum()), "of solver time"))
    if "scales" in result:
        figures.append((f"{len(result.node('scales/names')):,}", "uncertain numbers"))
    if tables := summary.get("observations"):
        figures.append((f"{sum(t['used'] for t in tables.values()):,}", "measurements"))
    stages = {"posterior": "Bayesian calibration", "design": "propagation of uncertainty"}
    task = " and ".join(words for key, words in stages.items() if key in summary)
    claim, meaning = _MEANINGS[verdict]
    study = result.node("study").attrs
    return Headline(
        study=" / ".join(filter(None, (study.get("folder"), study["name"]))),
        finished=study.get("finished", "")[:10],
        task=task[:1].upper() + task[1:],
        verdict=verdict,
        claim=claim,
        meaning=meaning if verdict == "unverified" else f"{meaning} {_LIMIT}",
        reasons=_first(summary["reasons"]),
        misfit="" if fit.get("adequate", True) else cut(fit["message"]),
        notes=_first(summary.get("notes", [])),
        figures=figures,
    )


def solver_times(result: Result) -> tuple[Array, Array] | None:
    """The runs' starts and lengths, unless they are too short for timing to mean anything."""
    times = run_times(result)
    return times if times and times[1].mean() >= _SHORTEST_TIMED else None


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0.5)):
        if seconds >= 2 * size:
            amount = seconds / max(size, 1)
            return f"{amount:,.{int(amount < 10)}f} {unit}"
    return f"{float(f'{1000 * seconds:.2g}'):g} ms"


def _first(sentences: list[str]) -> list[str]:
    more = len(sentences) - _MOST_SENTENCES
    shown = [cut(text[:1].upper() + text[1:]) for text in sentences[:_MOST_SENTENCES]]
    return shown + [f"{more:,} more are in summary.json."] * (more > 0)
