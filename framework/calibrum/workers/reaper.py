"""End a solver's whole process tree, even after Calibrum itself was killed.

Every process of a run inherits a mark in its environment. That finds the ones that left their
parent, process group or session, as MPI ranks and daemons do. Run as a script, this file waits
until its parent's end closes standard input, and then ends whatever bears the parent's mark.
"""

import contextlib
import os
import secrets
import subprocess
import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MARK = "CALIBRUM_RUN"
_GRACE = 2.0
"""The seconds after SIGTERM in which a launcher may end its ranks on other hosts."""
_guards: dict[int, tuple[str, "subprocess.Popen[bytes]"]] = {}
_starting = threading.Lock()


def new_mark() -> str:
    """A mark for processes that must not outlive this one."""
    with _starting:
        if os.getpid() not in _guards:
            mark = f"{os.environ.get(MARK, '')}/{secrets.token_hex(8)}"
            guard = subprocess.Popen(
                [sys.executable, "-P", __file__, mark],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            _guards[os.getpid()] = mark, guard
    return f"{_guards[os.getpid()][0]}/{secrets.token_hex(4)}"


def end_all(mark: str, session: int | None = None) -> list[int]:
    """End the marked processes, a session's members, and their descendants. Return survivors."""
    import psutil

    signalled: set[psutil.Process] = set()
    start = time.monotonic()
    while (waited := time.monotonic() - start) < 5 * _GRACE:
        found = _marked(mark, session)
        for process in signalled | found:
            with contextlib.suppress(psutil.Error):
                if waited > _GRACE:
                    process.kill()
                elif process not in signalled:
                    process.terminate()
        signalled = set(filter(_is_alive, signalled | found))
        if not (found or signalled):
            break
        time.sleep(0.02 + waited / 5)
    return [process.pid for process in signalled]


def _marked(mark: str, session: int | None) -> "set[psutil.Process]":
    import psutil

    found = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == session or process.environ().get(MARK, "").startswith(mark):
                found |= {process, *process.children(recursive=True)}
    return set(filter(_is_alive, found))


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    sys.stdin.buffer.read()
    end_all(sys.argv[1])
