"""A result's runs and draws as CSV tables."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from calibrum import hdf5
from calibrum.arrays import Array
from calibrum.errors import InputError, suggest
from calibrum.numerics.batching import batches
from calibrum.results.file import ResultFile

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_tables(result: ResultFile, folder: Path, outputs: Sequence[str] | None) -> list[Path]:
    """Write runs.csv and draws.csv, each if there is anything to put in it."""
    tables = {"runs.csv": _runs(result, outputs), "draws.csv": _draws(result)}
    folder.mkdir(parents=True, exist_ok=True)
    return [_write(folder / name, columns) for name, columns in tables.items() if columns]


def _draws(result: ResultFile) -> list[tuple[list[str], Any]]:
    if "posterior" not in result:
        return []
    chain, draw = np.indices(next(iter(result.posterior.values())).shape[:2])
    columns = {"chain": chain, "draw": draw, **result.posterior}
    return [(_names(n, v.shape[2:]), v.reshape(chain.size, -1)) for n, v in columns.items()]


def _runs(result: ResultFile, wanted: Sequence[str] | None) -> list[tuple[list[str], Any]]:
    """Each group of column names, with its values (run, ...) still in the file."""
    if "runs/run" not in result:
        return []
    parameters, outputs, places = (
        _datasets(result, f"runs/{part}") for part in ("parameters", "outputs", "coordinates")
    )
    for name in wanted or ():
        if name not in outputs:
            raise InputError(f"this result has no output '{name}'; {suggest(name, outputs)}")
    columns = [(["run"], result.node("runs/run"))]
    columns += [(_names(name, values.shape[1:]), values) for name, values in parameters.items()]
    columns += [([fact], result.node(f"runs/{fact}")) for fact in ("status", "reason", "seconds")]
    taken = {names[0] for names, _ in columns}
    for name in outputs if wanted is None else wanted:
        values, along = outputs[name], places.get(name)
        title = f"{name} (output)" if name in taken else name
        if along is not None and hdf5.varies_by_run(along):
            columns.append((_names(title, values.shape[1:]), values))
            columns.append((_names(f"{name} along", along.shape[1:]), along))
        else:
            shared = None if along is None else along[()]
            columns.append((_names(title, values.shape[1:], shared), values))
    return columns


def _datasets(result: ResultFile, path: str) -> Mapping[str, Any]:
    group = result.node(path) if path in result else {}
    return {name: group[key] for name, key in hdf5.members(group).items()}


def _names(name: str, shape: tuple[int, ...], along: Array | None = None) -> list[str]:
    """`y`; `y@0.5` for a series with distinct coordinates; otherwise `y[0]` or `y[0][1]`."""
    if along is not None and along.shape == shape and len(np.unique(along)) == along.size:
        return [f"{name}@{place!r}".removesuffix(".0") for place in along.ravel().tolist()]
    return [name + "".join(f"[{i}]" for i in index) for index in np.ndindex(shape)]


def _write(path: Path, columns: Sequence[tuple[list[str], Any]]) -> Path:
    header = [_not_formula(name) for names, _ in columns for name in names]
    # A spreadsheet needs the mark to read other letters; without any, it only trips programs.
    encoding = "utf-8" if "".join(header).isascii() else "utf-8-sig"
    with hdf5.replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for rows in batches(len(columns[0][1]), 5 * len(header)):
            writer.writerows(np.hstack(list(_cells(columns, rows))).tolist())
    return path


def _cells(columns: Sequence[tuple[list[str], Any]], rows: slice) -> Iterator[Array]:
    for _, values in columns:
        if values.dtype.kind == "O":
            yield np.array([[_not_formula(text)] for text in values.asstr()[rows]], dtype=object)
        else:
            block = values[rows]
            yield np.where(np.isnan(block), "", block.astype(object)).reshape(len(block), -1)


def _not_formula(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
