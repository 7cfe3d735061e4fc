"""The top of a report: whether to trust the result, in plain words."""

from calibrum.arrays import Array, Tree
from calibrum.plots.campaign import run_times
from calibrum.report.blocks import shortened
from calibrum.results.file import ResultFile

_MOST_SENTENCES = 20
"""More reasons or notes than this would push the findings far down the page."""
_SHORTEST_TIMED = 1e-3
"""The mean length of a run, in seconds, below which its timing says little about the solver."""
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


def headline(result: ResultFile) -> Tree:
    """What the templates show above the sections."""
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
    return {
        "study": " / ".join(filter(None, (study.get("folder"), study["name"]))),
        "finished": study.get("finished", "")[:10],
        "task": task[:1].upper() + task[1:],
        "verdict": verdict,
        "claim": claim,
        "meaning": meaning if verdict == "unverified" else f"{meaning} {_LIMIT}",
        "reasons": _first(summary["reasons"]),
        "misfit": "" if fit.get("adequate", True) else shortened(fit["message"]),
        "notes": _first(summary.get("notes", [])),
        "figures": figures,
    }


def solver_times(result: ResultFile) -> tuple[Array, Array] | None:
    """The runs' starts and lengths, unless they are too short for timing to mean anything."""
    times = run_times(result)
    return times if times and times[1].mean() >= _SHORTEST_TIMED else None


def duration(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 1)):
        if (amount := seconds / size) >= least:
            return f"{amount:,.{1 if amount < 10 else 0}f} {unit}"
    return f"{float(f'{1000 * seconds:.2g}'):g} ms"


def _first(sentences: list[str]) -> list[str]:
    more = len(sentences) - _MOST_SENTENCES
    shown = [shortened(text[:1].upper() + text[1:]) for text in sentences[:_MOST_SENTENCES]]
    return [*shown, f"{more:,} more are in summary.json."] if more > 0 else shown
