"""The one rule for runs that gave no outputs: when could they bias an answer?

Only a run that failed can mean an impossible point. One that timed out or was interrupted says
nothing about its point, although such runs often lie in one part of the prior.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.evaluation.region import Region
from calibrum.evaluation.usage import Usage

_REMEDIES = {
    "timed out": "Raise the model's timeout and run again: only those runs are repeated.",
    "interrupted": "Remove the cause, such as a lack of memory, and run again: only those runs "
    "are repeated.",
}
_REASONS_SHOWN = 5
_INPUTS_SHOWN = 8


def unfinished_doubts(usage: Usage) -> list[str]:
    """The doubts that remain when a failed run means an impossible point."""
    counts = Counter(usage.runs.status.tolist())
    return [
        f"{counts[status]:,} runs ended as '{status}' and were counted as impossible points, which "
        f"only a failed run can be. {remedy}"
        for status, remedy in _REMEDIES.items()
        if counts[status]
    ]


def posterior_doubts(usage: Usage, own: Usage, draws: Array, exact: bool) -> list[str]:
    """A doubt if runs failed where the draws (n, k) of the `own` model's posterior lie.

    An approximation passes over a stray crash, but an exact method has refused that point.
    """
    failed, runs = usage.failed(), own.runs
    good = runs.points[:0] if exact else runs.points[runs.ok]
    near = Region(usage.prior, draws).unexplained(failed, good) if len(failed) else failed
    if not len(near):
        return []
    example = zip(usage.prior.names[:_INPUTS_SHOWN], near[0], strict=False)
    remedy = "They are runs of a variant or of derivatives; mend that model there."
    if usage is own:
        remedy = (
            "Mend the solver there and use --retry-failed, or, if a failure means an impossible "
            'point, set failures = "impossible" in [calibration].'
        )
    return [
        f"{len(near):,} of the {len(failed):,} failed runs lie where the posterior does, such as "
        f"{', '.join(f'{name} = {value:.6g}' for name, value in example)}, so they could bias it. "
        + remedy
    ]


def sample_doubts(usage: Usage, can_rule_out: bool) -> list[str]:
    """A doubt if any run failed, which names the input that best tells failure from success."""
    runs = usage.runs
    if runs.ok.all():
        return []
    failed, good, where = runs.points[~runs.ok], runs.points[runs.ok], ""
    if len(good):
        low, high = failed.min(axis=0), failed.max(axis=0)
        axis = int(((good >= low) & (good <= high)).mean(axis=0).argmin())
        where = f", all with {usage.prior.names[axis]} between {low[axis]:.4g} and {high[axis]:.4g}"
    remedy = ', or set failures = "impossible" if such points cannot occur' if can_rule_out else ""
    return [
        f"{len(failed):,} of the {len(runs):,} runs failed{where}, which can bias the statistics; "
        f"mend the solver or narrow the priors{remedy}"
    ]


def describe_failures(usages: Sequence[Usage]) -> tuple[Tree, Tree]:
    """The commonest reasons with each scalar's range, and every parameter's failed values."""
    reasons: Counter[str] = Counter()
    for usage in usages:
        reasons.update(r.reason or r.status for r in usage.runs.records if r.status != "ok")
        reasons += Counter({"an output is not finite": usage.failed_calls})
    parts = [usage.prior.values(usage.failed()) for usage in usages]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ranges = {name: [v.min(), v.max()] for name, v in values.items() if v.ndim == 1}
    return {"reasons": dict(reasons.most_common(_REASONS_SHOWN)), "ranges": ranges}, values
