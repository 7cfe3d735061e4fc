"""Run a study's stages on a campaign, and save what they find."""

import json
import os
import platform
import tempfile
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from calibrum.arrays import Tree
from calibrum.calibration.calibration import Calibration
from calibrum.calibration.stage import calibrate
from calibrum.campaign.campaign import Campaign
from calibrum.campaign.coordinator import conduct
from calibrum.evaluation.evaluator import Simulator
from calibrum.journal.record import Record
from calibrum.loading.description import describe, digest
from calibrum.loading.options import nested_plugins
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.propagation.stage import propagate
from calibrum.results.file import Result, load
from calibrum.results.prior_record import record_prior
from calibrum.results.summary import summarise
from calibrum.results.writing import write_results
from calibrum.stages.findings import Findings
from calibrum.study.progress import Progress
from calibrum.workers.mpi import is_coordinator
from calibrum.workers.settings import Settings

if TYPE_CHECKING:
    from calibrum.study.study import Study

_LIBRARIES = ("calibrum", "numpy", "scipy", "h5py")
_NO_BUDGET = (
    "sampling on the solver itself, which takes tens of thousands of runs. If it is slow, stop "
    "and set `budget` under [calibration]: the adaptive method needs far fewer"
)


def run_study(
    study: "Study", out: Path | None, settings: Settings, verbose: bool, report: bool = False
) -> Result:
    """Carry the study out in `out`, or in a temporary folder if that is None."""
    if out is None:
        with tempfile.TemporaryDirectory(prefix="calibrum-", ignore_cleanup_errors=True) as folder:
            return run_study(study, Path(folder), settings, verbose)
    pipeline = _Pipeline(study, out, Progress(verbose and is_coordinator()))
    try:
        conduct(
            study.model,
            out,
            settings,
            _version(study),
            pipeline.run,
            local_files=study.tables.plugins,
            on_run=pipeline.on_run,
            notify=pipeline.progress.notify,
        )
        result = load(out, study.tables.plugins)
        if report and is_coordinator() and not os.environ.get("CALIBRUM_NO_REPORT"):
            pipeline.progress.activity("drawing the report")
            _try_report(result)
    finally:
        pipeline.progress.clear()
    return result


def _try_report(result: Result) -> None:
    """The result is saved by now, and no fault in showing it may keep it from the caller."""
    try:
        result.report()
    except Exception as error:
        Progress(True).notify(f"the result is saved, but its report failed: {error!r}")


class _Pipeline:
    """The coordinator's part of a run."""

    campaign: Campaign

    def __init__(self, study: "Study", out: Path, progress: Progress) -> None:
        self.study, self.out, self.progress = study, out, progress
        self.failed = 0

    def on_run(self, record: Record) -> None:
        self.failed += record.status != "ok"
        self.progress.runs(self.campaign.new, self.failed, self.campaign.pending)
        self.study.origin.registry.notify("run_finished", record=record)

    def run(self, campaign: Campaign) -> None:
        self.campaign = campaign
        study, tables, say = self.study, self.study.tables, self.progress.activity
        simulator = Simulator(study.inputs, campaign)
        calibration_rng, prediction_rng, design_rng = np.random.default_rng(tables.seed).spawn(3)
        registry = study.origin.registry
        findings, outputs = Findings(), None
        if study.calibration and study.comparison:
            if study.calibration.samples_model and not study.model.vectorized:
                self.progress.notify(_NO_BUDGET)
            findings, draws = calibrate(
                study.calibration, study.comparison, study.model, simulator, calibration_rng, say
            )
            findings |= _timeouts(study.calibration, simulator)
            say("predicting the outputs")
            outputs = PosteriorOutputs(
                simulator, simulator.runs(), draws, prediction_rng, study.model
            )
            findings = self._finished("calibration", findings | outputs.findings())
        if study.design or tables.analyses:
            asked = study.design, tables.surrogate, tables.analyses
            propagated = propagate(simulator, *asked, design_rng, say, outputs, registry=registry)
            findings |= self._finished("propagation", propagated)
        say("saving the results")
        findings |= record_prior(study.prior, findings.arrays.get("posterior", {}))
        provenance = _provenance(study)
        findings = simulator.findings() | findings | Findings({"plugins": provenance["plugins"]})
        provenance["plugins"] = json.dumps(provenance["plugins"])
        records = simulator.runs().records
        write_results(self.out, summarise(findings), provenance, records, findings, registry)

    def _finished(self, stage: str, findings: Findings) -> Findings:
        self.study.origin.registry.notify("stage_finished", stage=stage, summary=findings.summary)
        return findings


def _timeouts(calibration: Calibration, simulator: Simulator) -> Findings:
    """A calibration takes a slow run for a failed one, but only a failure rules a point out."""
    slow = sum(record.status == "timed out" for record in simulator.runs().records)
    if not slow or calibration.failures != "impossible":
        return Findings()
    doubt = (
        f"{slow:,} runs timed out and were counted as impossible points, which a slow run is not. "
        "Raise the model's timeout and run again: only those runs are repeated."
    )
    return Findings(doubts=(doubt,))


def _version(study: "Study") -> str:
    """A digest of all that steers a calibration. The budget only says when to stop."""
    if study.comparison is None:
        return ""
    registry = study.origin.registry
    calibration = describe(study.calibration, registry)
    calibration.pop("budget", None)
    observations = describe(study.tables.observations, registry)
    for name, rows in study.comparison.rows.items():
        observations[name]["file"] = vars(rows.measurements)
    prior = [study.prior.marginals, study.prior.dependence]
    return digest(_portable([study.tables.seed, prior, observations, calibration], study))


def _portable(tables: object, study: "Study") -> str:
    """JSON in which paths are relative to the study's folder, so that moving it changes nothing."""
    text = json.dumps(describe(tables, study.origin.registry))
    return text.replace(json.dumps(f"{study.folder}{os.sep}")[:-1], '"')


def _provenance(study: "Study") -> Tree:
    """What is needed to tell later how a result was made."""
    registry = study.origin.registry
    tables = {**dict(study.tables), "calibration": study.calibration}
    entries = filter(None, map(registry.entry_of, nested_plugins(tables)))
    plugins = {f"{e.role} {e.name}": f"{e.package} {e.version}" for e in entries}
    return {
        "name": study.file.stem if study.file else "study",
        "folder": study.file.parent.name if study.file else None,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "text": study.text,
        "tables": _portable(tables, study),
        "plugins": plugins,
        "versions": {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }
