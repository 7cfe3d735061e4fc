"""The errors that users and plugins raise, and the wording that they share."""

import difflib
from collections.abc import Iterable


class CalibrumError(Exception):
    """A fault that its message explains in full. The command line prints it and exits with 1."""


class InputError(CalibrumError, ValueError):
    """Bad input. The message names the file, the key or line, and the cause. Exit status 2."""


class RunFailed(CalibrumError):
    """One solver run gave no usable output. The message is kept as the run's reason."""


class BudgetSpent(CalibrumError):
    """A stage asked for more runs than its budget has left. None of that batch was made."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Finish a sentence about an unknown word with the nearest known one, or with the choices."""
    choices = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{choices[nearest[0]]}'?"
    if not choices:
        return "none is expected here"
    names = sorted(choices.values())
    return "expected one of: " + ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
