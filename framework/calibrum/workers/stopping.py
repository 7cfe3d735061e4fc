"""Stop cleanly on a signal, or in time for the end of an allocation."""

import signal
import sys
import threading
import time
from pathlib import Path
from types import FrameType
from typing import Any

from calibrum.errors import CalibrumError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
WALLTIME = "the wall time"


class Stopped(CalibrumError):
    """The study was stopped before its end. The same command resumes it."""


class Halt(BaseException):
    """Unwinds the job. It is no `Exception`, so that no algorithm takes it for a failed run."""


def _startup_seconds() -> float:
    """The seconds that the command took to get here: minutes, on a busy shared file system."""
    import psutil

    is_command = Path(sys.argv[0]).name == "calibrum"
    return max(0, time.time() - psutil.Process().create_time()) if is_command else 0


class Alarm:
    """Notes the first reason to stop. While it is `urgent`, it also raises `Halt` at once."""

    def __init__(self, walltime: float | None) -> None:
        self.cause = ""
        self.urgent = False
        self._previous: dict[signal.Signals, Any] = {}
        self._timer = None
        if walltime:
            # Enough to end solvers that ignore SIGTERM, and to exit.
            margin = min(max(5, walltime / 50), 60, walltime / 3)
            self._timer = threading.Timer(walltime - margin - _startup_seconds(), self._expire)

    def __enter__(self) -> "Alarm":
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                # Under nohup SIGHUP is ignored, and must stay so.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    self._previous[number] = signal.signal(number, self._on_signal)
        if self._timer:
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        for number, handler in self._previous.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def request_stop(self, cause: str) -> None:
        self.cause = self.cause or cause

    def check(self) -> None:
        if self.cause:
            self.urgent = False
            raise Halt

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.request_stop(signal.Signals(number).name)
        if self.urgent:
            self.check()

    def _expire(self) -> None:
        self.request_stop(WALLTIME)
        if self._previous:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
