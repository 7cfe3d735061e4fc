from pathlib import Path

from calibrum import Series
from calibrum.testing import ReaderConformance

from acme_reader.reader import KeyValueLog


class TestKeyValueLog(ReaderConformance):
    plugin = KeyValueLog(file="levels.log", value="level", along="time")
    sample = Path(__file__).parent / "sample"
    expected = Series([2.0, 1.5], along=[0, 0.5])
