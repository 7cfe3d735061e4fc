"""Judge a stage's findings. A verdict rests on evidence: that nothing objects is not enough."""

from collections.abc import Sequence

import numpy as np

from calibrum.evaluation import failures
from calibrum.evaluation.checks import Check, Limits
from calibrum.evaluation.usage import Usage
from calibrum.stages.findings import Findings
from calibrum.stages.stage import Stage

VERDICTS = ("exact", "verified", "unverified")
"""From best to worst."""


def reasons(
    name: str, stage: Stage, findings: Findings, usages: Sequence[Usage], earlier: Sequence[Usage]
) -> list[str]:
    """Every reason not to trust a stage, given its runs and those of the stages before it."""
    own, calibrated = usages[0], findings.posterior
    # A posterior is that of the study's own model. No variant can vouch for it, or rule it out.
    witnesses = [own] if calibrated else [*usages, *earlier]
    found = list(findings.doubts) or _lack_of_evidence(name, findings, witnesses)
    impossible = stage.failures == "impossible" and findings.rules_out_failures
    for usage in usages:
        if impossible and (usage is own or not calibrated):
            found += failures.unfinished_doubts(usage)
        elif calibrated:
            exact = calibrated.posterior.exact
            found += failures.posterior_doubts(usage, own, calibrated.inputs, exact)
        else:
            found += failures.sample_doubts(usage, findings.rules_out_failures)
    return list(dict.fromkeys(found))


def _lack_of_evidence(name: str, findings: Findings, usages: Sequence[Usage]) -> list[str]:
    if not (findings.exact or findings.checks):
        return [f"Stage '{name}' is not exact, and carries no check against solver runs."]
    faults = ((check, _fault(check, usages)) for check in findings.checks)
    return [f"The check of {check.of} {fault}." for check, fault in faults if fault]


def _fault(check: Check, usages: Sequence[Usage]) -> str | None:
    if len(np.unique(check.inputs, axis=0)) < Limits.CHECK_RUNS:
        return f"rests on fewer than {Limits.CHECK_RUNS} solver runs; raise the budget"
    if not check.passed:
        return f"found an error of {check.error:.2g}, where {check.limit:.2g} is allowed"
    if not np.any([usage.holds(check.inputs) for usage in usages], axis=0).all():
        return "names runs that the solver never made"
    return None
