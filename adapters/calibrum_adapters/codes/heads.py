"""Heads from MODFLOW 6: observation tables and binary head files."""

from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from calibrum import Array, Reader, RunFailed, Series
from calibrum_adapters.readers.text import Columns, TextReader

NO_VALUE = 1e30
"""MODFLOW writes minus this for a dry cell, and this or more for an inactive one."""
HEADER = [("step", "<i4", 2), ("clock", "<f8", 2), ("text", "S16"), ("size", "<i4", 2)]
LAYER = [*HEADER, ("layer", "<i4")]


class ObservationReader(TextReader):
    """A CSV file of MODFLOW 6's observation package. A dry or inactive cell fails the run."""

    along: Columns | None = "time"
    """The column of coordinates."""

    def parse(self, path: Path) -> Series:
        series = super().parse(path)
        return Series(_refuse_dry(series.values, path), series.along)


class HeadReader(Reader):
    """MODFLOW 6's binary heads or concentrations: the last field saved, or one cell's history.

    The field lists the active cells in MODFLOW's order. A dry cell fails the run.
    """

    cell: list[PositiveInt] | None = None
    """Follow this cell in time: [layer, row, column], [layer, cell] or [node], counted from 1."""

    def parse(self, path: Path) -> Series:
        records = _records(path)
        times = records["clock"][:, 1]
        if self.cell is None:
            field = records["head"][times == times[-1]].ravel()
            return Series(_refuse_dry(field[field < NO_VALUE], path))
        match self.cell:
            case [column]:
                layer, row = 1, 1
            case [layer, column]:
                row = 1
            case _:
                layer, row, column = self.cell[:3]
        chosen, (rows, columns) = records["layer"] == layer, records["head"].shape[1:]
        if not chosen.any() or row > rows or column > columns:
            raise RunFailed(
                f"{path.name} has no cell {self.cell}: it has {records['layer'].max()} layers, "
                f"{rows} rows and {columns} columns"
            )
        history = records["head"][chosen, row - 1, column - 1]
        return Series(_refuse_dry(history, path), times[chosen])


def _records(path: Path) -> Array:
    """One record for each layer and saved time, mapped rather than loaded."""
    first, size = np.fromfile(path, LAYER, count=1), path.stat().st_size
    columns, rows = first["size"][0].tolist() if first.size else (0, 0)
    length = np.dtype(LAYER).itemsize + 8 * rows * columns
    if min(rows, columns) < 1 or size % length:
        raise RunFailed(f"{path.name} is cut short, or is not a head file of MODFLOW 6")
    records = np.memmap(path, [*LAYER, ("head", "<f8", (rows, columns))], mode="r")
    if (records["layer"] == records["layer"].max()).sum() != (records["layer"] == 1).sum():
        raise RunFailed(f"{path.name} is cut short: its last time lacks some layers")
    return records


def _refuse_dry(heads: Array, path: Path) -> Array:
    if count := np.count_nonzero(np.abs(heads) >= NO_VALUE):
        raise RunFailed(f"{path.name}: {count} of {heads.size} values are of dry or inactive cells")
    return np.array(heads)
