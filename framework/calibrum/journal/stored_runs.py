"""The runs of a journal that hold for one model."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from calibrum.arrays import Tree
from calibrum.journal.frames import Entry
from calibrum.journal.record import Outcome, Record


class Unread(NamedTuple):
    """A run that other readers read, and whose folder has what the present ones need."""

    folder: str
    outcome: Outcome


class StoredRuns:
    """The runs of one model, which is `{"solver", "reading", "patterns", "timeout", ...}`."""

    def __init__(self, model: Tree, root: str, source: Callable[[int, int], bytes]) -> None:
        """`root` precedes the names of run folders, and `source` reads a frame's data."""
        self.model, self._root, self._source = model, root, source
        self.ended: dict[bytes, Record] = {}
        """The latest record of each run that has ended, in the order of their first ending."""
        self.interrupted: dict[bytes, Record] = {}
        self.unread: dict[bytes, Unread] = {}
        self.outdated: set[bytes] = set()
        """Runs that must be made again: timed out too soon, or read and then not kept."""

    def __contains__(self, key: bytes) -> bool:
        return key in self.ended or key in self.interrupted or key in self.unread

    def __getitem__(self, key: bytes) -> Record:
        return self.interrupted.get(key) or self.ended[key]

    def note(self, entry: Entry, made_by: Tree) -> bool:
        """Take in a run that some model made. Return whether it holds, and is the first there."""
        if made_by["solver"] != self.model.get("solver"):
            return False
        facts, new = entry.facts, entry.key not in self
        read = facts["status"] == "ok" or facts.get("solved")
        if read and made_by["reading"] != self.model["reading"]:
            self._note_unread(entry, made_by)
            return new and entry.key in self
        self._note_record(entry, made_by["timeout"])
        return new

    def _note_record(self, entry: Entry, timeout_then: float | None) -> None:
        facts, key = entry.facts, entry.key
        status, folder = sys.intern(facts["status"]), facts.get("folder")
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
            if key in self.ended:
                self.ended[key] = record
            return
        self.ended[key] = record
        self.interrupted.pop(key, None)
        self.unread.pop(key, None)
        self.outdated.discard(key)
        timeout = self.model["timeout"]
        if status == "timed out" and timeout_then and (timeout is None or timeout > timeout_then):
            self.outdated.add(key)

    def _note_unread(self, entry: Entry, made_by: Tree) -> None:
        facts, key = entry.facts, entry.key
        if "reread" in facts or (key in self.ended and self.ended[key].status == "ok"):
            return
        # A wider glob would find only the files that the old one kept, and nothing would fail.
        covered = set(self.model["patterns"]) <= set(made_by["patterns"])
        if facts.get("kept") == "all" or (facts.get("kept") == "read" and covered):
            history = facts["started"], facts["seconds"], facts["worker"]
            outcome = Outcome("ok", "", *history, kept=facts["kept"])
            self.unread[key] = Unread(facts["folder"], outcome)
        else:
            self.outdated.add(key)
