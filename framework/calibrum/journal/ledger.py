"""What the journal's frames mean: calls, runs, and the paths that adaptive methods took."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from calibrum.journal.frames import Entry, Journal
from calibrum.journal.record import Outcome, Record

JOURNAL = "journal"
RUNS = "runs"


@dataclass
class Trail:
    """The course of one version of a study: its warm start, and each batch that it asked for."""

    known: int
    """The warm start is this many first runs of `Ledger.runs`."""
    spent: int
    steps: list[str] = field(default_factory=list)


class Unread(NamedTuple):
    """A run that other readers read, and whose folder has what the present ones need."""

    folder: str
    outcome: Outcome


class Ledger:
    """The runs that hold for one call's solver and readers.

    A call is `{"solver", "reading", "patterns", "timeout", "version", ...}`. Every run in the
    journal belongs to the call that precedes it.
    """

    def __init__(self, folder: Path, call: dict[str, Any] | None, *, write: bool = False) -> None:
        """Read the journal in `folder`, for the given call, or else for the last one in it."""
        self.folder = folder
        self.journal = Journal(folder / JOURNAL, write=write)
        self.calls: list[dict[str, Any]] = []
        self.ending: dict[str, Any] | None = None
        """How the last call ended, unless it is live or was killed."""
        self.runs: dict[bytes, Record] = {}
        """The latest record of each run that has ended, in the order of their first ending."""
        self.interrupted: dict[bytes, Record] = {}
        self.unread: dict[bytes, Unread] = {}
        self.outdated: set[bytes] = set()
        """Runs that must be made again: timed out too soon, or read and then not kept."""
        self.folders: set[str] = set()
        self.kept: Counter[str] = Counter()
        self.trail: Trail | None = None
        self.made = 0
        """How many of `runs` were made for this version of the study."""
        self.owed = 0
        """How many runs of the latest batch have not ended."""
        self.wanted: list[bytes] = []
        """The runs that were asked for while offline."""
        self._source = self.journal.read
        self._root = f"{folder}/{RUNS}/"
        self._holds = self._same_reading = self._same_version = False
        if call is None:
            calls = (e.facts for e in Journal(self.journal.path).entries())
            call = ([{}] + [facts for facts in calls if facts["type"] == "call"])[-1]
        self.call = call
        for entry in self.journal.entries():
            self._note(entry)

    def write(self, kind: str, key: bytes = b"", /, **facts: Any) -> None:
        """Append anything but a run."""
        self._note(self.journal.append({"type": kind, **facts}, key))
        self.journal.flush()

    def add(self, key: bytes, folder: str, outcome: Outcome, *, reread: bool = False) -> Record:
        """Append a run. The caller flushes the journal."""
        facts = {"type": "run", "status": outcome.status, "started": round(outcome.started, 6)}
        facts |= {"seconds": round(outcome.seconds, 6), "worker": outcome.worker}
        if outcome.status != "ok":
            facts |= {"reason": outcome.reason, "solved": outcome.solved}
        if outcome.kept != "none":
            facts |= {"folder": folder, "kept": outcome.kept}
            facts |= {"size": outcome.size, "files": outcome.files}
        if reread:
            facts["reread"] = True
        self._note_run(self.journal.append(facts, key, outcome.outputs))
        return (self.interrupted if outcome.status == "interrupted" else self.runs)[key]

    def _note(self, entry: Entry) -> None:
        facts = entry.facts
        match facts["type"]:
            case "run":
                self._note_run(entry)
            case "call":
                self.calls.append(facts)
                self.ending, self.owed = None, 0
                self._holds = facts["solver"] == self.call.get("solver")
                self._same_reading = self._holds and facts["reading"] == self.call["reading"]
                self._same_version = self._same_reading and facts["version"] == self.call["version"]
            case "end":
                self.ending = facts
            case "batch":
                self.owed = facts["runs"]
            case "wanted":
                self.wanted.append(entry.key)
            case "restart":
                self.trail = None
            case "path" if self._same_version:
                self.trail = Trail(len(self.runs), self.made)
            case "step" if self._same_version and self.trail:
                self.trail.steps.append(facts["digest"])

    def _note_run(self, entry: Entry) -> None:
        facts, key = entry.facts, entry.key
        status, folder = sys.intern(facts["status"]), facts.get("folder")
        if folder:
            self.folders.add(folder)
            self.kept.update(size=facts["size"], files=facts["files"])
        self.owed -= self.owed > 0
        if not self._holds:
            return
        if not self._same_reading and (status == "ok" or facts.get("solved")):
            return self._note_unread(entry)
        record = Record(
            key,
            status,  # type: ignore[arg-type]
            facts.get("reason", ""),
            facts["started"],
            facts["seconds"],
            sys.intern(facts["worker"]),
            folder and self._root + folder,
            self._source,
            entry.offset,
            entry.length,
        )
        if status == "interrupted":
            self.interrupted[key] = record
            if key in self.runs:
                self.runs[key] = record
            return
        self.made += self._same_version and key not in self.runs and "reread" not in facts
        self.runs[key] = record
        self.interrupted.pop(key, None)
        self.unread.pop(key, None)
        self.outdated.discard(key)
        limits = self.calls[-1]["timeout"], self.call["timeout"]
        if status == "timed out" and limits[0] and (limits[1] is None or limits[1] > limits[0]):
            self.outdated.add(key)

    def _note_unread(self, entry: Entry) -> None:
        facts, key = entry.facts, entry.key
        if "reread" in facts or (key in self.runs and self.runs[key].status == "ok"):
            return
        # A wider glob would find only the files that the old one kept, and nothing would fail.
        covered = set(self.call["patterns"]) <= set(self.calls[-1]["patterns"])
        if facts.get("kept") == "all" or (facts.get("kept") == "read" and covered):
            history = facts["started"], facts["seconds"], facts["worker"]
            outcome = Outcome("ok", "", *history, kept=facts["kept"])
            self.unread[key] = Unread(facts["folder"], outcome)
        else:
            self.outdated.add(key)
