"""What the journal's frames mean: calls, runs, what each stage has spent, and its trail."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from calibrum.arrays import Tree
from calibrum.journal.frames import Entry, Journal
from calibrum.journal.record import Outcome, Record
from calibrum.journal.stored_runs import StoredRuns

JOURNAL = "journal"
RUNS = "runs"
_UNNAMED_STAGE = "calibration"
"""Frames that name no stage were written when only the calibration had a budget and a trail."""


@dataclass
class Trail:
    """The course of one version of a stage: its warm start, and each batch that it asked for."""

    version: str
    budget: int | None
    """The budget with which it began."""
    known: list[int]
    """The warm start is this many first runs of each model."""
    spent: float
    """What the stage had spent before."""
    steps: list[str] = field(default_factory=list)


class Ledger:
    """The journal as one call sees it.

    A call is the facts of the study's model, and of any other `models`. Its `version` is that of
    the calibration, and `design` says whether the study has one.
    Every run in the journal belongs to the call that precedes it.
    """

    def __init__(self, folder: Path, call: Tree | None, *, write: bool = False) -> None:
        """Read the journal in `folder`, for the given call, or else for the last one in it."""
        self.folder = folder
        self.journal = Journal(folder / JOURNAL, write=write)
        if call is None:
            frames = (entry.facts for entry in Journal(self.journal.path).entries())
            call = ([{}] + [facts for facts in frames if facts["type"] == "call"])[-1]
        self.call = call
        self.calls: list[Tree] = []
        self.ending: Tree | None = None
        """How the last call ended, unless it is live or was killed."""
        root = f"{folder}/{RUNS}/"
        self.stored = [StoredRuns(model, root, self.journal.read) for model in _models(call)]
        """The runs of each model, the study's own first."""
        self.folders: set[str] = set()
        self.kept: Counter[str] = Counter()
        self.spent: defaultdict[str, float] = defaultdict(float)
        """The cost of the runs that hold, by the stage that first asked for each."""
        self.owed = 0
        """How many runs of the latest batch have not ended."""
        self.wanted: dict[bytes, Tree] = {}
        """The runs that were asked for while offline, with the `stage` and `cost` of each."""
        self._trails: dict[str, dict[tuple[str, int | None], Trail]] = {}
        self._batch: Tree = {}
        self._models: list[Tree] = []
        self._same_outputs = False
        for entry in self.journal.entries():
            self._note(entry)

    def __len__(self) -> int:
        return sum(len(stored.ended) for stored in self.stored)

    def trail(self, stage: str, version: str, budget: int | None) -> Trail | None:
        """The trail that a stage is likeliest to retrace.

        That is its version's with the largest budget that this one covers. Failing that it is the
        latest with steps, because a change of the study often leaves the course as it was.
        """
        trails = list(reversed(self._trails.get(stage, {}).values()))
        covered = [t for t in trails if t.version == version and (t.budget or 0) <= (budget or 0)]
        latest = next((trail for trail in trails if trail.steps), None)
        return max(covered, key=lambda trail: trail.budget or 0, default=latest)

    def write(self, kind: str, key: bytes = b"", /, **facts: Any) -> None:
        """Append anything but a run."""
        self._note(self.journal.append({"type": kind, **facts}, key))
        self.journal.flush()

    def add(
        self, model: int, key: bytes, folder: str, outcome: Outcome, *, reread: bool = False
    ) -> Record:
        """Append a run of the model with this number. The caller flushes the journal."""
        # A type of their own keeps other models' runs from a reader that knows of only one model.
        facts: Tree = {"type": "variant run", "model": model} if model else {"type": "run"}
        facts |= {"status": outcome.status, "started": round(outcome.started, 6)}
        facts |= {"seconds": round(outcome.seconds, 6), "worker": outcome.worker}
        if outcome.status != "ok":
            facts |= {"reason": outcome.reason, "solved": outcome.solved}
        if outcome.kept != "none":
            facts |= {"folder": folder, "kept": outcome.kept}
            facts |= {"size": outcome.size, "files": outcome.files}
        if reread:
            facts["reread"] = True
        self._note_run(self.journal.append(facts, key, outcome.outputs))
        return self.stored[model][key]

    def _note(self, entry: Entry) -> None:
        facts = entry.facts
        match facts["type"]:
            case "run" | "variant run":
                self._note_run(entry)
            case "call":
                self.calls.append(facts)
                self.ending, self.owed, self._batch, self._models = None, 0, {}, _models(facts)
                self._same_outputs = all(facts[k] == self.call[k] for k in ("solver", "reading"))
            case "end":
                self.ending = facts
                # A design came last, so it made the last unnamed batch of a call that finished.
                if (
                    facts["state"] == "finished"
                    and self.call.get("design")
                    and "spent before" in self._batch
                ):
                    self.spent[_UNNAMED_STAGE] = self._batch["spent before"]
            case "batch":
                self.owed, self._batch = facts["runs"], facts
                same_study = (
                    self._same_outputs and self.calls[-1]["version"] == self.call["version"]
                )
                if same_study and "stage" not in facts:
                    before = self.spent[_UNNAMED_STAGE]
                    self._batch = {"stage": _UNNAMED_STAGE, "cost": 1, "spent before": before}
            case "wanted":
                self.wanted[entry.key] = facts
            case "restart":
                self._trails.clear()
            case "path" | "step" if self._same_outputs:
                self._note_course(facts)

    def _note_course(self, facts: Tree) -> None:
        stage = facts.get("stage", _UNNAMED_STAGE)
        course = (self.calls[-1] | facts)["version"], facts.get("budget")
        trails = self._trails.setdefault(stage, {})
        if facts["type"] == "path":
            trails.pop(course, None)
            known = [len(stored.ended) for stored in self.stored]
            trails[course] = Trail(*course, known, self.spent[stage])
        elif course in trails:
            trails[course].steps.append(facts["digest"])

    def _note_run(self, entry: Entry) -> None:
        facts, number = entry.facts, entry.facts.get("model", 0)
        if folder := facts.get("folder"):
            self.folders.add(folder)
            self.kept.update(size=facts["size"], files=facts["files"])
        self.owed = max(self.owed - 1, 0)
        if number >= len(self._models):  # The frame of its call is damaged.
            return
        new = [stored.note(entry, self._models[number]) for stored in self.stored]
        request = self._batch or self.wanted.get(entry.key, {})
        if any(new) and "stage" in request:
            self.spent[request["stage"]] += request["cost"]


def _models(call: Tree) -> list[Tree]:
    return [call, *call.get("models", ())]
