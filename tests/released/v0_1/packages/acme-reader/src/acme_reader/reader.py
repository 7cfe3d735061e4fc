"""A reader: it turns one file of a finished run into numbers.

Calibrum adds globs and resampling, and fails a run whose file is missing, empty or holds NaN.
"""

import re
from pathlib import Path

from calibrum import Reader, RunFailed, Series, parse_number, read_text


class KeyValueLog(Reader):
    """Reads the lines of a log that hold pairs, such as `time=0.5 level=1.25`."""

    value: str
    """The key of the output."""
    along: str
    """The key of its coordinate."""

    def parse(self, path: Path) -> Series:
        values, coordinates = [], []
        for number, line in enumerate(read_text(path).splitlines(), start=1):
            pairs = dict(re.findall(r"\b(\w+) *= *([^\s,;]*)", line))
            if self.value in pairs:
                value, at = (parse_number(pairs.get(key, "")) for key in (self.value, self.along))
                if value is None or at is None:
                    raise RunFailed(f"{path.name}, line {number}: expected two numbers in {pairs}")
                values.append(value)
                coordinates.append(at)
        return Series(values, coordinates)
