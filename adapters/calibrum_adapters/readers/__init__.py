"""Readers of solver output files."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from calibrum import Registrations, hookimpl

_KIND_BY_KEY = {"pattern": "regex", "dtype": "binary", "instructions": "pest"}
_KIND_BY_SUFFIX = {
    **dict.fromkeys([".npy", ".npz"], "npy"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5"], "hdf5"),
    **dict.fromkeys([".nc", ".nc4", ".cdf"], "netcdf"),
    ".json": "json",
}


@hookimpl
def calibrum_readers() -> Registrations:
    return {
        "binary": f"{__name__}.binary:BinaryReader",
        "hdf5": f"{__name__}.hdf5:Hdf5Reader",
        "json": f"{__name__}.json:JsonReader",
        "netcdf": f"{__name__}.netcdf:NetcdfReader",
        "npy": f"{__name__}.npy:NpyReader",
        "regex": f"{__name__}.regex:RegexReader",
        "text": f"{__name__}.text:TextReader",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    """A reader's other keys, or else its file's suffix, imply its kind."""
    if role != "reader" or not isinstance(given, Mapping):
        return None
    kind = _KIND_BY_SUFFIX.get(PurePath(str(given.get("file"))).suffix.lower(), "text")
    return {"kind": next((_KIND_BY_KEY[k] for k in given if k in _KIND_BY_KEY), kind), **given}
