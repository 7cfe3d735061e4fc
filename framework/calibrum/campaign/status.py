"""How a campaign stands, from its journal alone. It takes no lock, and writes nothing."""

import re
import socket
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from calibrum.arrays import Tree
from calibrum.errors import InputError
from calibrum.journal.ledger import JOURNAL, Ledger
from calibrum.journal.record import Record

_NUMBER = re.compile(r"[-+]?\d*\.\d+([eEdD][-+]?\d+)?|\d{4,}")


def read_status(folder: Path) -> Tree:
    """The state of the last call, and the runs that hold for its solver, as JSON values."""
    if not (folder / JOURNAL).is_file():
        raise InputError(f"{folder} holds no journal; expected a study's output folder")
    ledger = Ledger(folder.absolute(), None)
    records = [r for stored in ledger.stored for r in (stored.ended | stored.interrupted).values()]
    counts = Counter(record.status for record in records)
    seconds = [record.seconds for record in records if record.status == "ok"]
    runs = {status: counts[status] for status in ("ok", "failed", "timed out", "interrupted")}
    return {
        "state": _state(ledger),
        "message": (ledger.ending or {}).get("message", ""),
        "call": {key: ledger.call.get(key) for key in ("number", "host", "pid", "time")},
        "runs": {"total": len(records), **runs, "pending": ledger.owed},
        "median_seconds": statistics.median(seconds) if seconds else None,
        "failures": _failures([record for record in records if record.status != "ok"]),
    }


def _state(ledger: Ledger) -> str:
    import psutil

    if ledger.ending:
        return ledger.ending["state"]
    if ledger.call.get("host") != socket.gethostname():
        return "running or killed"
    try:
        process = psutil.Process(ledger.call["pid"])
        # A process that began after the call has merely been given the same number.
        same = process.create_time() <= ledger.call["time"] + 2
        return "running" if same and process.status() != psutil.STATUS_ZOMBIE else "killed"
    except psutil.NoSuchProcess:
        return "killed"


def _failures(records: list[Record]) -> list[Tree]:
    """Reasons that differ only in their numbers count as one. The commonest comes first."""
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(_NUMBER.sub("#", record.reason), []).append(record)
    return [
        {
            "count": len(group),
            "status": group[0].status,
            "reason": group[0].reason,
            "folder": group[0].location,
            "where": _ranges([record.values for record in group]),
        }
        for group in sorted(groups.values(), key=len, reverse=True)
    ]


def _ranges(points: list[dict[str, Any]]) -> dict[str, list[float]]:
    columns: dict[str, list[float]] = {}
    for point in points:
        for name, value in point.items():
            if isinstance(value, float):
                columns.setdefault(name, []).append(value)
    return {name: [min(column), max(column)] for name, column in columns.items()}
