"""Tell the user what long work is doing, on stderr. Short work stays silent."""

import sys
import time
from datetime import timedelta

_QUIET_START = 1.0
_TERMINAL_PERIOD = 0.1
_LONGEST_LOG_PERIOD = 300.0


class Progress:
    """One line that a terminal rewrites in place, and that a log file gets ever less often."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._due = _QUIET_START
        self._activity = ""
        self._runs = ""
        self._showing = False

    def activity(self, message: str) -> None:
        """Say what the algorithm is doing now."""
        self._activity = message
        self._refresh()

    def runs(self, new: int, failed: int, pending: int) -> None:
        """Say how the solver runs stand."""
        parts = [(new, "new runs"), (failed, "failed"), (pending, "to go in this batch")]
        self._runs = ", ".join(f"{count:,} {label}" for count, label in parts if count)
        self._refresh()

    def notify(self, message: str) -> None:
        """Print a line that stays."""
        if self.enabled:
            self.clear()
            print(message, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._showing = False

    def _refresh(self) -> None:
        elapsed = time.monotonic() - self._start
        if not self.enabled or elapsed < self._due:
            return
        clock = str(timedelta(seconds=round(elapsed)))
        line = " | ".join(filter(None, [clock, self._activity, self._runs]))
        if self._terminal:
            # With wrapping off, a long line cannot leave pieces behind when it is rewritten.
            print(f"\r\x1b[K\x1b[?7l{line}\x1b[?7h", end="", file=sys.stderr, flush=True)
            self._showing, self._due = True, elapsed + _TERMINAL_PERIOD
        else:
            self.notify(line)
            self._due = elapsed + min(2 + elapsed / 10, _LONGEST_LOG_PERIOD)
