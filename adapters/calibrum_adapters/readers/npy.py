"""NumPy's .npy and .npz files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from calibrum import Array
from calibrum_adapters.readers.arrays import Fetch, Index, NamedArrayReader, pick_name


class NpyReader(NamedArrayReader):
    """An array in a .npy or .npz file. Nothing is ever unpickled."""

    @contextmanager
    def open(self, path: Path) -> Iterator[Fetch]:
        with path.open("rb") as file:
            try:
                stored = np.load(file, allow_pickle=False)
                if isinstance(stored, np.ndarray):
                    yield lambda name, part: _field(stored, name, part)
                else:
                    yield lambda name, part: stored[pick_name(name, stored.files)][part]
            except (BadZipFile, EOFError) as error:
                raise ValueError(f"it is cut short or damaged ({error})") from None


def _field(array: Array, name: str | None, part: Index) -> Array:
    if array.dtype.names:
        return array[pick_name(name, list(array.dtype.names))][part]
    if name is not None:
        raise LookupError(f"it holds one array, with no names such as '{name}'")
    return array[part]
