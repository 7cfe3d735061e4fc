"""The single writer's hold on a study's folder."""

import contextlib
import os
import re
import shutil
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock

from calibrum.arrays import Tree
from calibrum.campaign.campaign import RunsNeeded
from calibrum.errors import CalibrumError, InputError
from calibrum.journal.identity import Identity
from calibrum.journal.ledger import RUNS, Ledger
from calibrum.workers.pools import LEASE
from calibrum.workers.stopping import Stopped

_RUN_FOLDER = re.compile(r"(\d+)-\d{6,}(-model\d+)?(-\d+)?")


@contextlib.contextmanager
def writing(
    folder: Path, identities: Sequence[Identity], study: Tree, notify: Callable[[str], None]
) -> Iterator[Ledger]:
    """Lock the folder, and record in its journal the start and the end of this call."""
    with _locked(folder):
        call, *others = (identity.facts() for identity in identities)
        call |= {"models": others, **study, "time": time.time()}
        call |= {"host": socket.gethostname(), "pid": os.getpid()}
        ledger = Ledger(folder, call, write=True)
        _report_changes(ledger, notify)
        call["number"] = _clear_leftovers(ledger) + 1
        ledger.write("call", **call)
        ending = {"state": "finished", "message": ""}
        try:
            yield ledger
        except BaseException as error:
            state = "stopped" if isinstance(error, Stopped | RunsNeeded) else "failed"
            ending = {"state": state, "message": str(error)}
            raise
        finally:
            # On a full disk, the first error is the one to show.
            with contextlib.suppress(CalibrumError):
                ledger.write("end", time=time.time(), **ending)
                ledger.journal.flush(sync=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees this lock when its holder dies, in whatever way."""
    lock = filelock.FileLock(folder / "lock")
    try:
        (folder / RUNS).mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except filelock.Timeout:
        raise CalibrumError(
            f"another calibrum is already running in {folder}, and holds its lock. Wait for it, "
            "or choose another folder with --out; `calibrum status` shows its progress"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _report_changes(ledger: Ledger, notify: Callable[[str], None]) -> None:
    if ledger.journal.damaged:
        notify(f"{ledger.journal.path} is damaged in part; the runs there will be made again")
    if not ledger.calls:
        return
    before, now, stored = ledger.calls[-1], ledger.call, ledger.stored[0]
    if before["solver"] != now["solver"]:
        changed = sorted({label for label, _ in before["parts"].items() ^ now["parts"].items()})
        notify(
            f"the solver changed since the last call ({', '.join(changed)}). Its earlier runs are "
            f"kept, but not used; {len(stored.ended.keys() | stored.unread)} hold for this one. "
            "If a change is harmless, undo it, or see `version` under [model]"
        )
    elif before["reading"] != now["reading"]:
        lost = len(stored.outdated - stored.ended.keys() - stored.unread.keys())
        notify(
            f"the output tables changed: {len(stored.unread)} kept folders are read again"
            + (f", and {lost} runs whose files were not kept must be made again" if lost else "")
        )


def _clear_leftovers(ledger: Ledger) -> int:
    """Delete the folders of runs that the last call had in flight. Return that call's number."""
    for lease in ledger.folder.glob(f"{LEASE}*"):
        lease.unlink()
    last = ledger.calls[-1]["number"] if ledger.calls else 0
    highest = last
    for entry in (ledger.folder / RUNS).iterdir():
        if match := _RUN_FOLDER.fullmatch(entry.name):
            highest = max(highest, int(match[1]))
            unrecorded = int(match[1]) == last and entry.name not in ledger.folders
            if unrecorded and not ledger.journal.damaged:
                shutil.rmtree(entry, ignore_errors=True)
    return highest
