"""Raw binary files, as C and Fortran write them."""

import math
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, field_validator, model_validator

from calibrum import Grid, InputError, RunFailed, Series
from calibrum_adapters.readers.arrays import IndexedReader


class BinaryReader(IndexedReader):
    """Numbers of one type in a raw file. Its size must be just what the options add up to."""

    dtype: str
    """The type, as NumPy names it: "float64", "float32", or ">f4" for big-endian."""
    offset: NonNegativeInt = 0
    """Bytes before the numbers: a header, or 4 for the marker of a Fortran record."""
    trailer: NonNegativeInt = 0
    """Bytes after the numbers: 4 for the marker of a Fortran record."""
    shape: list[PositiveInt] | None = None
    """The array's shape. Give it, so that a file that is cut short fails the run."""
    order: Literal["C", "F"] = "C"
    """Which index runs fastest: the last ("C") or the first ("F")."""
    repeat: bool = False
    """The file is many such blocks, one per time step for example. They form a first axis."""
    along: Grid | None = None
    """Coordinates for the last axis: `{ start, stop, count }`."""

    @field_validator("dtype")
    @classmethod
    def _real(cls, dtype: str) -> str:
        try:
            if np.dtype(dtype).kind in "iuf":
                return dtype
        except (SyntaxError, TypeError):
            pass
        raise InputError(f'expected a real type such as "float64" or ">f4", found {dtype!r}')

    @model_validator(mode="after")
    def _blocks_have_a_shape(self) -> Self:
        if self.repeat and self.shape is None:
            raise InputError("`repeat` needs the `shape` of one block")
        return self

    def parse(self, path: Path) -> Series:
        content = np.fromfile(path, np.uint8)
        item, padding = np.dtype(self.dtype).itemsize, self.offset + self.trailer
        shape = self.shape or [max((len(content) - padding) // item, 1)]
        block = padding + item * math.prod(shape)
        fits = len(content) % block == 0 if self.repeat else len(content) == block
        if not fits:
            raise RunFailed(
                f"{path.name} has {len(content)} bytes, but {self.dtype} of shape {shape} and "
                f"{padding} other bytes make {'blocks of ' if self.repeat else ''}{block}"
            )
        blocks = content.reshape(-1, block)[:, self.offset : block - self.trailer]
        numbers = np.ascontiguousarray(blocks).view(self.dtype)
        values = numbers.reshape((-1, *shape), order=self.order)
        try:
            values = (values if self.repeat else values[0])[self.part]
        except IndexError as error:
            raise RunFailed(f"{path.name}: {error}") from None
        return Series(values, self.along.points() if self.along else None)
