"""The tests that every reader passes."""

import contextlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from calibrum import Reader, RunFailed, Series
from calibrum.testing.assertions import assert_close
from calibrum.testing.conformance import Conformance


class ReaderConformance(Conformance[Reader]):
    """A reader must read a sample file, and fail the run cleanly if the file is damaged."""

    sample: Path
    """A folder that holds the file, as a run of the solver leaves it."""
    expected: Series
    """What the file holds."""
    tolerance: float = 1e-6
    """The error allowed, as a share of the largest value."""

    def probe(self) -> Callable[[Reader], Series]:
        return partial(_read, folder=Path(self.sample).absolute())

    def test_reads_the_sample(self) -> None:
        found = _read(self.plugin, self.sample)
        assert_close(found, self.expected, "the sample is misread", self.tolerance)

    def test_leaves_the_files_as_they_are(self, tmp_path: Path) -> None:
        self._copy(tmp_path)
        before = _contents(tmp_path)
        _read(self.plugin, tmp_path)
        assert _contents(tmp_path) == before, "a kept folder may be read again: write nothing"

    def test_a_cut_file_raises_nothing_but_run_failed(self, tmp_path: Path) -> None:
        file = self._copy(tmp_path)
        whole = file.read_bytes()
        for size in np.linspace(1, len(whole) - 1, 25, dtype=int):
            file.write_bytes(whole[:size])
            with contextlib.suppress(RunFailed):
                _read(self.plugin, tmp_path)

    def test_another_kind_of_file_fails_the_run(self, tmp_path: Path) -> None:
        self._copy(tmp_path).write_bytes(b"Segmentation fault \xff\xfe (core dumped)\n")
        with contextlib.suppress(RunFailed):
            found = _read(self.plugin, tmp_path)
            raise AssertionError(f"an error message was read as {found}")

    def _copy(self, folder: Path) -> Path:
        """Copy the sample, and give the first file that the reader needs."""
        shutil.copytree(self.sample, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        files = self.plugin.files(folder)
        assert files, f"{self.sample} has no {self.plugin.file}"
        return files[0]


def _contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _read(reader: Reader, folder: Path) -> Series:
    try:
        return reader.read(folder)
    except RunFailed:
        raise
    except Exception as error:
        raise AssertionError(f"raise RunFailed, with what is wrong, and not {error!r}") from error
