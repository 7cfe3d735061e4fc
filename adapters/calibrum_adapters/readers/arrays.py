"""What the readers of whole arrays share: picking a part, and attaching coordinates."""

import re
from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from calibrum import Array, InputError, Reader, RunFailed, Series, suggest

Index = tuple[int | slice, ...]
Fetch = Callable[[str | None, Index], Any]
"""Gives a part of the array of some name in an open file, or raises `LookupError`."""

_PART = re.compile(r"-?\d+|(?:-?\d+)?:(?:-?\d+)?(?::[1-9]\d*)?")


class IndexedReader(Reader):
    """A reader that can keep a part of an array."""

    index: str | int | None = None
    """The part to keep, written as for NumPy: "-1, :, 3:10"."""

    @field_validator("index")
    @classmethod
    def _readable(cls, index: str | int | None) -> str | int | None:
        _parse_index(index)
        return index

    @property
    def part(self) -> Index:
        """`index`, ready to go between square brackets."""
        return _parse_index(self.index)


class NamedArrayReader(IndexedReader):
    """A reader of a file that holds arrays under names."""

    value: str | int | None = None
    """The array's name or path, or a column's index from 0. A file with one array needs none."""
    along: str | int | Annotated[list[str | int], Field(min_length=1)] | None = None
    """The same for the coordinates, or a list for points in space."""
    axis: int | None = None
    """The axis that `along` labels, after `index`. By default, the only one of that length."""

    @abstractmethod
    def open(self, path: Path) -> AbstractContextManager[Fetch]:
        """Open the file."""

    def parse(self, path: Path) -> Series:
        names = [self.along] if isinstance(self.along, str | int) else self.along or []
        try:
            with self.open(path) as fetch:
                values = _array(fetch, self.value, self.part)
                axes = [_array(fetch, name, ()) for name in names]
            if not axes:
                return Series(values)
            along = np.atleast_1d(axes[0]) if len(axes) == 1 else np.column_stack(axes)
            values = np.atleast_1d(values)
            return Series(np.moveaxis(values, self._axis_of(along, values), -1), along)
        except (LookupError, OSError, TypeError, ValueError) as error:
            raise RunFailed(f"{path.name}: {error}") from None

    def _axis_of(self, along: Array, values: Array) -> int:
        if self.axis is not None:
            return self.axis
        fitting = [axis for axis, length in enumerate(values.shape) if length == len(along)]
        if not fitting:
            raise ValueError(f"{len(along)} coordinates fit no axis of the shape {values.shape}")
        if len(fitting) > 1 and len(along) > 1:
            raise ValueError(f"the coordinates fit the axes {fitting}; say which with `axis`")
        return fitting[-1]


def _array(fetch: Fetch, key: str | int | None, part: Index) -> Array:
    if isinstance(key, int):
        return as_numbers(fetch(None, ())[..., key][part])
    return as_numbers(fetch(key, part))


def as_numbers(stored: Any) -> Array:
    """Real numbers, with NaN for masked ones. NumPy alone would drop an imaginary part."""
    if np.asarray(stored).dtype.kind not in "biuf":
        raise ValueError(f"expected real numbers, found {np.asarray(stored).dtype}")
    return np.ma.filled(stored.astype(float), np.nan)


def pick_name(name: str | None, names: list[str]) -> str:
    """The stored name that `name` stands for, in any letter case, or the only one there is."""
    if name is None:
        if len(names) != 1:
            raise LookupError(f"it holds {len(names)} arrays, {names[:30]}; pick one with `value`")
        return names[0]
    found = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(found) != 1:
        raise LookupError(f"there is no '{name}'; {suggest(name, names)}")
    return found[0]


def _parse_index(index: str | int | None) -> Index:
    parts = [] if index is None else str(index).replace(" ", "").strip("[]").split(",")
    if not all(map(_PART.fullmatch, parts)):
        raise InputError(f'expected whole numbers or ranges, as in "-1, :, 3:10", found {index!r}')
    return tuple(
        slice(*(int(end) if end else None for end in part.split(":"))) if ":" in part else int(part)
        for part in parts
    )
