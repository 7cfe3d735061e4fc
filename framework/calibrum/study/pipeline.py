"""Run a study's stages on a campaign, judge each, and save what they find."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from calibrum.arrays import Tree
from calibrum.campaign.account import Account, replay
from calibrum.campaign.campaign import Campaign
from calibrum.errors import BudgetSpent, CalibrumError
from calibrum.evaluation.evaluator import Evaluator
from calibrum.evaluation.usage import Models, Usage, pooled
from calibrum.journal.record import Record
from calibrum.loading.registry import Registry
from calibrum.priors.prior import Prior
from calibrum.results.prior_record import record_prior
from calibrum.results.summary import account_for_runs, count_runs, summarise
from calibrum.results.writing import write_results
from calibrum.stages.findings import Findings
from calibrum.stages.stage import Stage, StageContext, stage_rng
from calibrum.stages.verdict import VERDICTS, reasons
from calibrum.study.plan import BUILT_IN
from calibrum.study.progress import Progress


@dataclass
class Pipeline:
    """The coordinator's part of a call."""

    stages: Mapping[str, Stage]
    versions: Mapping[str, str]
    models: Models
    inputs: Prior
    seed: int
    registry: Registry
    progress: Progress
    findings: Findings = field(default_factory=Findings)
    usages: list[Usage] = field(default_factory=list)
    failed: int = 0

    def on_run(self, record: Record) -> None:
        if record.status != "ok":
            self.failed += 1
        self.progress.runs(self._campaign.new, self.failed, self._campaign.pending)
        self.registry.notify("run_finished", record=record)

    def run(self, campaign: Campaign) -> None:
        """Carry out each stage in turn."""
        self._campaign = campaign
        for name, stage in self.stages.items():
            if stage.needs_posterior and not self.findings.posterior:
                self.findings |= Findings(
                    notes=(f"Stage '{name}' lacks its posterior, and did not run.",)
                )
                continue
            with nullcontext() if stage.threaded else _one_thread():
                work = partial(self._attempt, name)
                found, usages = replay(campaign, name, self.versions[name], stage.budget, work)
            self.findings |= self._judged(name, found, usages)
            self.usages += usages
            summary = found.summary | {"notes": list(found.notes)}
            self.registry.notify("stage_finished", stage=name, summary=summary)

    def save(self, out: Path, prior: Prior, provenance: Tree) -> None:
        """Write results.h5 and summary.json."""
        usages, plugins = pooled(self.usages), provenance["plugins"]
        drawn = record_prior(prior, self.findings.arrays.get("posterior", {}))
        findings = account_for_runs(usages, self._campaign.new).joined(
            [self.findings, drawn, Findings({"plugins": plugins})]
        )
        study = provenance | {"plugins": json.dumps(plugins)}
        write_results(out, summarise(findings), study, usages, findings, self.registry)

    def _attempt(self, name: str, account: Account) -> tuple[Findings, list[Usage]]:
        evaluate = Evaluator(account, self.models, [Usage(0, self.inputs, 1)])
        stage = self.stages[name]
        earlier = self.findings if stage.needs_posterior else replace(self.findings, posterior=None)
        context = StageContext(
            evaluate, earlier, stage_rng(self.seed, name), self.progress.activity
        )
        try:
            found = stage.run(context)
        except BudgetSpent as error:
            found = Findings(doubts=(str(error),))
        if not isinstance(found, Findings):
            raise CalibrumError(f"stage '{name}' must return `Findings`, found {found!r:.80}")
        account.closed = True
        return found, evaluate.usages

    def _judged(self, name: str, found: Findings, usages: list[Usage]) -> Findings:
        """The findings in their place, with the stage's verdict, runs and checks in `stages`."""
        doubts = reasons(name, self.stages[name], found, usages, self.usages)
        verdict = "unverified" if doubts else "exact" if found.exact else "verified"
        if self.stages[name].needs_posterior:
            before = self.findings.summary["stages"]["calibration"]
            verdict = max(verdict, before["verdict"], key=VERDICTS.index)
            doubts += before["reasons"]
        if name not in BUILT_IN:
            found = replace(
                found,
                summary={"stages": {name: found.summary}},
                arrays={"stages": {name: found.arrays}},
                surrogates={f"{name}.{key}": fitted for key, fitted in found.surrogates.items()},
            )
        account: Tree = {"runs": count_runs(usages), "verdict": verdict, "reasons": doubts}
        account["checks"] = [check.summary() for check in found.checks]
        return found | Findings({"stages": {name: account}})


def _one_thread() -> threadpool_limits:
    """Linear algebra rounds differently for each thread count, and replay needs the same bits."""
    import scipy.linalg  # noqa: F401  (a library is limited only if it is already loaded)

    return threadpool_limits(1, user_api="blas")
