"""An `[observations.<name>]` table, and the measurements that it points to."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from calibrum.arrays import Array
from calibrum.errors import InputError
from calibrum.loading.options import StudyPath
from calibrum.observations.misfit import Measurements
from calibrum.observations.noise import Noise
from calibrum.observations.reducer import FeatureReducer, Reducer
from calibrum.tables import TableLayout, read_table


def _as_list(given: Any) -> Any:
    return np.asarray(given).tolist() if hasattr(given, "__array__") else given


_Numbers = Annotated[Any, BeforeValidator(_as_list)]


class Observation(TableLayout):
    """Measurements of one model output."""

    file: StudyPath | None = None
    """A text, CSV or .xlsx table. Without it, `value` and `along` hold the numbers themselves."""
    value: _Numbers = None
    """The column of measurements: a header name, or an index from 0. Empty cells are left out.
    It is required, unless a feature reducer holds the measured numbers."""
    along: _Numbers = None
    """The column of their coordinates, or a list of columns."""
    output: str | None = None
    """The output to compare with, if its name is not this table's."""
    select: int | None = None
    """Compare with this entry of the output's first axis, such as one station of a glob."""
    noise: Noise
    """How the measurements scatter about the output."""
    reducer: Reducer | None = None
    """Reduces the measurements and the output to fewer numbers before they are compared."""

    @model_validator(mode="after")
    def _columns_need_a_file(self) -> Self:
        if self.value is None and (self.file or not isinstance(self.reducer, FeatureReducer)):
            raise InputError("the key 'value' is missing")
        named = [self.value, *self._along_columns] if self.file else self.noise.columns()
        if self.file is None and (named or isinstance(self.value, str)):
            raise InputError("a column is named, but the key 'file' is missing")
        if not all(isinstance(column, str | int) for column in named):
            raise InputError("with a file, `value` and `along` are header names or indices from 0")
        return self

    def load(self) -> "Rows":
        """Read the measurements, or raise `InputError` naming the line at fault."""
        if self.file is None:
            values = _numbers(self.value, "value").ravel()
            along = None if self.along is None else _numbers(self.along, "along")
            if along is not None and len(along) != len(values):
                raise InputError(f"{len(along)} coordinates for {len(values)} values")
            return Rows(values, along, {}, "position", np.arange(len(values)))
        table = read_table(self.file, self)
        axes = [table.column(column) for column in self._along_columns]
        along = np.column_stack(axes) if len(axes) > 1 else next(iter(axes), None)
        columns = {column: table.column(column) for column in self.noise.columns()}
        return Rows(table.column(self.value), along, columns, f"{self.file}, line", table.lines)

    @property
    def _along_columns(self) -> list[Any]:
        if self.along is None:
            return []
        return self.along if isinstance(self.along, list) else [self.along]


class Rows:
    """The rows of an observation table, and the measurements among them."""

    def __init__(
        self,
        values: Array,
        along: Array | None,
        columns: dict[str | int, Array],
        place: str,
        lines: Sequence[int] | Array,
    ) -> None:
        self.measured = measured = ~np.isnan(values)
        """Which rows have a value. An output with no coordinates still pairs with every row."""
        if not measured.any():
            raise InputError("there are no measurements: every value is empty")

        def require(good: Array, fault: str) -> None:
            bad = measured & ~good.reshape(len(measured), -1).all(axis=1)
            if bad.any():
                raise InputError(f"{place} {lines[int(bad.argmax())]}: {fault}")

        require(np.isfinite(values), "the value is infinite")
        if along is not None:
            require(np.isfinite(along), "there is a value but no coordinate")
        for name, column in columns.items():
            require(np.isfinite(column) & (column > 0), f"column {name!r} needs a positive number")
        self.measurements = Measurements(
            values[measured],
            None if along is None else along[measured],
            {name: column[measured] for name, column in columns.items()},
        )


def _numbers(given: Any, key: str) -> Array:
    try:
        return np.atleast_1d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{key}: without a file, expected numbers, found {given!r:.60}") from None
