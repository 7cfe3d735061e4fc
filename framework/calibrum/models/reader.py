"""The contract of a reader of solver output files."""

import re
from abc import abstractmethod
from pathlib import Path, PurePath
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from calibrum.arrays import Array, Series
from calibrum.errors import InputError, RunFailed
from calibrum.loading.options import Options, Plugin
from calibrum.numerics.interpolation import covered, interpolate


class Grid(Options):
    """Evenly spaced coordinates."""

    start: float
    """The first coordinate."""
    stop: float
    """The last coordinate."""
    count: int = Field(ge=2, le=100_000_000)
    """How many there are, both ends included."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.stop:
            raise InputError(f"start and stop are both {self.start}")
        return self

    def points(self) -> Array:
        """The coordinates, (count,)."""
        return np.linspace(self.start, self.stop, self.count)


class Reader(Plugin):
    """Turns a file of a finished run into one output.

    A plugin writes `parse`. Globs, resampling and the checks that a run is whole come from here.
    """

    role: ClassVar[str] = "reader"

    file: str = Field(min_length=1)
    """The file, relative to the run's folder. A glob stacks several files, in natural order."""
    at: Grid | Annotated[list[float], Field(min_length=1)] | None = None
    """Resample to these coordinates: `{ start, stop, count }`, or a list."""
    reaches: float | None = None
    """A run fails unless its coordinates get this far, such as the final time."""

    @abstractmethod
    def parse(self, path: Path) -> Series:
        """Read one file. Raise `RunFailed`, naming the file and line, if it is unusable."""

    @property
    def has_coordinates(self) -> bool:
        """Whether the output can have any. By default it can, unless an option `along` is unset."""
        return getattr(self, "along", True) is not None

    def files(self, folder: Path) -> list[Path]:
        """The files to parse, with gauge2 before gauge10. The run must have written each one."""
        if (folder / self.file).is_file():
            return [folder / self.file]
        found = [path for path in folder.glob(self.file) if path.is_file()]
        return sorted(found, key=_natural_order)

    def read(self, folder: Path) -> Series:
        """The output of the run in `folder`, or `RunFailed`. A glob adds a first axis."""
        if (path := folder / self.file).is_file():
            return self._read_file(path)
        if not (paths := self.files(folder)):
            written = ", ".join(sorted(path.name for path in folder.glob("*"))[:20])
            raise RunFailed(f"the solver wrote no {self.file}; its folder holds: {written}")
        first, *others = (self._read_file(path) for path in paths)
        for path, other in zip(paths[1:], others, strict=True):
            same_coordinates = np.array_equal(np.asarray(other.along), np.asarray(first.along))
            if other.values.shape != first.values.shape or not same_coordinates:
                raise RunFailed(
                    f"{path.name} and {paths[0].name} differ in length or coordinates; "
                    "resample them with `at = { start = ..., stop = ..., count = ... }`"
                )
        return Series([series.values for series in (first, *others)], first.along)

    def _read_file(self, path: Path) -> Series:
        try:
            if not path.stat().st_size:
                raise RunFailed(f"{path.name} is empty")
            series = self.parse(path)
        except (InputError, OSError) as error:
            raise RunFailed(str(error).replace(str(path), path.name)) from None
        try:
            _check_whole(series)
            return self._resample(series)
        except RunFailed as error:
            raise RunFailed(f"{path.name}: {error}") from None

    def _resample(self, series: Series) -> Series:
        if self.reaches is not None:
            if series.along is None or series.along.ndim != 1:
                raise RunFailed("`reaches` needs an output with one coordinate")
            low, high = covered(np.sort(series.along))
            first, last = series.along[[0, -1]]
            if self.reaches > high if last >= first else self.reaches < low:
                raise RunFailed(f"it ends at {last:.10g}, and does not reach {self.reaches:.10g}")
        if self.at is None:
            return series
        along = self.at.points() if isinstance(self.at, Grid) else np.array(self.at)
        return Series(interpolate(series, along), along)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if PurePath(self.file).is_absolute() or ".." in PurePath(self.file).parts:
            raise InputError(f"'{self.file}' is outside the run's folder, so runs would share it")
        if (self.at is not None or self.reaches is not None) and not self.has_coordinates:
            raise InputError("`at` and `reaches` need the output's coordinates; give `along`")
        return self

    @classmethod
    def as_table(cls, given: Any) -> Any:
        """A file's name will do for a table."""
        return {"file": given} if isinstance(given, str) else given


def _natural_order(path: Path) -> tuple[list[str | int], Path]:
    parts = re.split("([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path


def _check_whole(series: Series) -> None:
    values, along = series.values, series.along
    if not values.size:
        raise RunFailed("it holds no values")
    _check_finite(values, "values")
    if along is not None:
        if along.ndim not in (1, 2) or values.shape[-1:] != along.shape[:1]:
            raise RunFailed(
                f"coordinates of shape {along.shape} do not fit the last axis of values of "
                f"shape {values.shape}"
            )
        _check_finite(along, "coordinates")


def _check_finite(numbers: Array, what: str) -> None:
    if not np.isfinite(numbers).all():
        bad = np.flatnonzero(~np.isfinite(numbers))
        raise RunFailed(
            f"{len(bad)} of its {numbers.size} {what} are not finite; "
            f"the first is {numbers.flat[bad[0]]}, at position {bad[0]}"
        )
