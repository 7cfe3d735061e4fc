"""The contract of a reader of solver output files."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from calibrum.arrays import Series
from calibrum.options import Plugin


class Reader(Plugin):
    """Turns a file of a finished run into one output."""

    role: ClassVar[str] = "reader"

    file: str
    """The file, relative to the run's folder. A glob stacks several files, in natural order."""

    @abstractmethod
    def parse(self, path: Path) -> Series:
        """Read one file. Raise `RunFailed`, naming the file and line, if it is unusable."""

    def files(self, folder: Path) -> list[Path]:
        """The files of a run that this reader needs."""
        return sorted(folder.glob(self.file))

    def read(self, folder: Path) -> Series:
        """The output of the run in `folder`, or `RunFailed`."""
        return self.parse(folder / self.file)
