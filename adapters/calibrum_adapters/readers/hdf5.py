"""HDF5 files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from calibrum_adapters.readers.arrays import Fetch, Index, NamedArrayReader, pick_name


class Hdf5Reader(NamedArrayReader):
    """A dataset in an HDF5 file, named by its path. Only the part in `index` is read."""

    @contextmanager
    def open(self, path: Path) -> Iterator[Fetch]:
        import h5py

        def fetch(name: str | None, part: Index) -> Any:
            if name is None or not isinstance(file.get(name), h5py.Dataset):
                paths: list[str] = []
                file.visit(paths.append)
                datasets = [path for path in paths if isinstance(file[path], h5py.Dataset)]
                name = pick_name(name and name.strip("/"), datasets)
            return self.unpack(file[name][part], file[name].attrs)

        # The solver has ended, and many cluster file systems cannot lock.
        with h5py.File(path, "r", locking=False) as file:
            yield fetch

    def unpack(self, stored: Any, attributes: Any) -> Any:
        """The values that stored numbers stand for."""
        return stored
