"""Gather the stages' findings into one verdict and one JSON summary."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from calibrum.arrays import Tree
from calibrum.evaluation.failures import describe_failures
from calibrum.evaluation.usage import Usage
from calibrum.stages.findings import Findings
from calibrum.stages.verdict import VERDICTS


def summarise(findings: Findings) -> Tree:
    """The summary, whose verdict is the worst of its stages'. An undefined number is null."""
    stages = findings.summary["stages"].values()
    verdict = max((stage["verdict"] for stage in stages), key=VERDICTS.index)
    reasons = list(dict.fromkeys(reason for stage in stages for reason in stage["reasons"]))
    head = {"runs": None, "verdict": verdict, "reasons": reasons}
    return _plain(head | findings.summary | {"notes": findings.notes})


def count_runs(usages: Sequence[Usage]) -> Tree:
    """How many runs there were and how many failed, and their `cost` if some cost more or less."""
    counts = [len(usage.journalled) + usage.calls for usage in usages]
    failed = sum(int((~usage.runs.ok).sum()) + usage.failed_calls for usage in usages)
    if all(usage.cost == 1 for usage in usages):
        return {"total": sum(counts), "failed": failed}
    cost = sum(count * usage.cost for count, usage in zip(counts, usages, strict=True))
    return {"total": sum(counts), "failed": failed, "cost": cost}


def account_for_runs(usages: Sequence[Usage], new: int) -> Findings:
    """The summary's `runs` and `failures`, given how many runs this call added to the journal."""
    counts = count_runs(usages)
    runs = {"total": counts["total"], "new": new + sum(usage.calls for usage in usages), **counts}
    if not counts["failed"]:
        return Findings({"runs": runs})
    failures, values = describe_failures(usages)
    return Findings({"runs": runs, "failures": failures}, {"failed_points": values})


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
