"""NetCDF files: version 4, which is HDF5, and the classic formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from calibrum_adapters.readers.arrays import Fetch, Index, as_numbers, pick_name
from calibrum_adapters.readers.hdf5 import Hdf5Reader

NEVER_WRITTEN = {"f": 9.969209968386869e36, "i2": -32767, "i4": -2147483647}
"""What the NetCDF library leaves where a solver wrote nothing, by type."""


class NetcdfReader(Hdf5Reader):
    """A variable in a NetCDF file. Packed values are scaled, and a fill value fails the run."""

    @contextmanager
    def open(self, path: Path) -> Iterator[Fetch]:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"CDF\x05":
            raise ValueError("the CDF-5 format cannot be read; have the solver write NetCDF-4")
        with self._open_classic(path) if magic[:3] == b"CDF" else super().open(path) as fetch:
            yield fetch

    def unpack(self, stored: Any, attributes: Any) -> Any:
        values = as_numbers(stored)
        kind = "f" if stored.dtype.kind == "f" else stored.dtype.str[1:]
        fill = attributes.get("_FillValue", NEVER_WRITTEN.get(kind, []))
        absent = np.isin(values, np.append(fill, attributes.get("missing_value", [])))
        scale = np.squeeze(attributes.get("scale_factor", 1))
        offset = np.squeeze(attributes.get("add_offset", 0))
        return np.where(absent, np.nan, values * scale + offset)

    @contextmanager
    def _open_classic(self, path: Path) -> Iterator[Fetch]:
        from scipy.io import netcdf_file

        def fetch(name: str | None, part: Index) -> Any:
            variable = file.variables[pick_name(name, list(file.variables))]
            return self.unpack(variable.data[part], vars(variable))

        with path.open("rb") as stream, netcdf_file(stream, mmap=False) as file:
            yield fetch
