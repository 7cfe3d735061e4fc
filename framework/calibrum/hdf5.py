"""Nested dictionaries in HDF5, laid out so that NetCDF-4 readers such as xarray open them too."""

import errno
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from calibrum.arrays import Array, Tree
from calibrum.errors import CalibrumError

# NetCDF-4 recognises a dimension with no coordinate values by this exact text.
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_SIZED = re.compile(r"axis_of_\d+_*")
_USERS = "REFERENCE_LIST"
_MOST_USERS = 200


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write beside `path`, and rename it into place once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise CalibrumError(
            f"no space is left for {path}. The runs are safe; make room, and run the same "
            "command again"
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def escape(name: str) -> str:
    """A name as a single step of an HDF5 path, which no dimension can have taken."""
    if name in (".", "run") or _SIZED.fullmatch(name):
        return f"%{ord(name[0]):02X}{name[1:]}"
    return name.replace("%", "%25").replace("/", "%2F")


def members(group: Any) -> dict[str, str]:
    """The key of each dataset and subgroup, by its real name. Bare dimensions are left out."""
    return {unquote(key): key for key in group if not _SIZED.fullmatch(key)}


def write_tree(group: Any, tree: Mapping[str, Any]) -> None:
    """Dictionaries become groups, arrays datasets, and single numbers and strings attributes."""
    for key, value in tree.items():
        name = escape(key)
        if isinstance(value, Mapping):
            write_tree(subgroup(group, name), value)
        elif isinstance(value, str | int | float | np.generic):
            group.attrs[name] = int(value) if isinstance(value, bool | np.bool_) else value
        elif value is not None:
            array = np.asarray(value)
            write_array(group, name, array, sized_dimensions(group, array.shape))


def read_tree(node: Any) -> Any:
    """The inverse of `write_tree`, for a group; the array, for a dataset."""
    if not hasattr(node, "items"):
        if node.dtype.kind == "O":
            return np.asarray(node.asstr()[()], dtype=str)
        return node[()].astype(bool) if node.attrs.get("dtype") == "bool" else node[()]
    tree: Tree = {
        unquote(key): value.item() if isinstance(value, np.generic) else value
        for key, value in node.attrs.items()
    }
    return tree | {name: read_tree(node[key]) for name, key in members(node).items()}


def varies_by_run(dataset: Any) -> bool:
    """Whether a dataset's first axis is the run."""
    return bool(dataset.dims[0].keys() == ["run"])


def subgroup(group: Any, name: str) -> Any:
    """A child group that keeps its members in the order of writing."""
    return group[name] if name in group else group.create_group(name, track_order=True)


def write_array(group: Any, name: str, array: Array, dimensions: Sequence[Any]) -> Any:
    """Write a dataset whose axes are the given dimensions."""
    import h5py

    stored = array.astype(np.int8) if array.dtype == bool else array
    if array.dtype.kind in "UO":
        stored = array.astype(str).astype(h5py.string_dtype())
    dataset = attach(group.create_dataset(name, data=stored), dimensions)
    if array.dtype == bool:
        dataset.attrs["dtype"] = "bool"
    return dataset


def attach(dataset: Any, dimensions: Sequence[Any]) -> Any:
    """Name a dataset's axes.

    HDF5 also lists each dataset in its dimensions, in quadratic time and only up to 4,000. Readers
    need only the dataset's own list, so a crowded dimension goes without.
    """
    import h5py

    listed = (d.attrs.get_id(_USERS).shape[0] for d in dimensions if _USERS in d.attrs)
    if max(listed, default=0) < _MOST_USERS:
        for axis, scale in zip(dataset.dims, dimensions, strict=True):
            axis.attach_scale(scale)
    else:
        references = np.empty(len(dimensions), h5py.vlen_dtype(h5py.ref_dtype))
        for axis, scale in enumerate(dimensions):
            references[axis] = np.array([scale.ref], h5py.ref_dtype)
        dataset.attrs["DIMENSION_LIST"] = references
    return dataset


def coordinate(group: Any, name: str, values: Array) -> Any:
    """A dimension with coordinate values."""
    scale = group.create_dataset(name, data=values)
    scale.make_scale(name)
    return scale


def sized_dimensions(group: Any, shape: Sequence[int]) -> list[Any]:
    """Dimensions with no values. Each is named after its size, so no two groups can disagree."""
    scales = []
    for axis, size in enumerate(shape):
        name = f"axis_of_{size}" + "_" * shape[:axis].count(size)
        if name not in group:
            group.create_dataset(name, (size,), "f4").make_scale(f"{_BARE_DIMENSION}{size:10}")
        scales.append(group[name])
    return scales
