"""Export the points that a study needs, and import runs that were made elsewhere."""

import csv
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibrum.arrays import Array, Outputs, Series, Values
from calibrum.campaign.campaign import RunsNeeded
from calibrum.campaign.locking import writing
from calibrum.errors import InputError, suggest
from calibrum.journal.identity import Identity
from calibrum.journal.packing import pack_outputs, pack_values, unpack_values
from calibrum.journal.record import Outcome
from calibrum.study.study import Study
from calibrum.tables import Table, parse_number, read_table
from calibrum.workers.runner import row_outcome
from calibrum.workers.single_runs import read_folder

_ROUNDING = 1e-5
"""A row stands for an exported point if it agrees to this fraction, as six digits do."""
_PART = re.compile(r"(?P<name>.+?) *(\[(?P<index>\d+)\]|@ *(?P<along>\S+))")


class Imported(NamedTuple):
    """Counts of a table's rows."""

    new: int
    failed: int
    exported: int
    known: int


def export_points(study: Study, table: str | Path, out: str | Path | None = None) -> int:
    """Write the runs that the study needs next as a CSV table. Return how many there are."""
    path = Path(table)
    header = [name for names in _parameter_columns(study).values() for name in names]
    if path.exists() and path.stat().st_size and read_table(path).width != len(header):
        raise InputError(f"{path} holds more than points; choose another name, so as to keep it")
    try:
        study.run(_folder(study, out), offline=True)
        needed: Sequence[Values] = []
    except RunsNeeded as error:
        needed = error.values
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(_flat(values, list(study.inputs.marginals)).tolist() for values in needed)
    return len(needed)


def import_runs(study: Study, table: str | Path, out: str | Path | None = None) -> Imported:
    """Add a table's rows to the journal, as runs of the study's model. A bad table adds none.

    Each parameter has a column, and so has each output: `y`, or `y[0]`, `y[1]`, ... for a vector,
    or `y@0.5`, `y@1`, ... for one with coordinates. An empty cell marks a failed run. Instead of
    outputs, a `folder` column may name run folders for the model to read.
    """
    path, model = Path(table), study.model
    rows = read_table(path)
    columns = _parameter_columns(study)
    points = _points(rows, columns, path)
    taken = {rows.index(name) for names in columns.values() for name in names}
    others = [name for index, name in enumerate(rows.names) if name and index not in taken]
    if "folder" in others and model.read_patterns():
        folders = [path.parent / name for name in rows.text("folder")]
        outcomes = [_from_folder(study, *pair) for pair in zip(points, folders, strict=True)]
    else:
        outputs = _outputs(rows, others, model.output_names(), path)
        outcomes = [row_outcome(outputs, row, "imported") for row in range(len(points))]
    folder = _folder(study, out).absolute()
    with writing(
        folder, [Identity(model)], {"version": "import"}, partial(print, file=sys.stderr)
    ) as ledger:
        keys = [pack_values(values, model.ordered) for values in points]
        keys = _snap(keys, points, list(ledger.wanted), list(columns))
        first = dict(zip(reversed(keys), reversed(outcomes), strict=True))
        held = {
            key: record.outputs() for key in keys if (record := ledger.stored[0].ended.get(key))
        }
        for key, outcome, line in zip(keys, outcomes, rows.lines, strict=True):
            earlier = pack_outputs(held[key]) if held.get(key) else first[key].outputs
            if outcome.outputs != earlier:
                raise InputError(
                    f"{path}, line {line}: another run at this point has other outputs. If the "
                    "solver has changed, change `version` under [model]"
                )
        new = {k: o for k, o in first.items() if k not in held or (o.outputs and not held[k])}
        for key, outcome in reversed(new.items()):
            ledger.add(0, key, "", outcome)
        unasked = new.keys() - ledger.wanted.keys()
        if unasked:
            ledger.write("restart")
        ledger.journal.flush(sync=True)
    failed = sum(outcome.status != "ok" for outcome in new.values())
    return Imported(len(new), failed, len(new) - len(unasked), len(keys) - len(new))


def _folder(study: Study, out: str | Path | None) -> Path:
    if folder := out or study.out:
        return Path(folder)
    raise InputError("this study has no file, so give it an output folder with `out`")


def _parameter_columns(study: Study) -> dict[str, list[str]]:
    values = study.inputs.values(study.inputs.quantiles([0.5]))
    return {
        name: [name] if value.ndim == 1 else [f"{name}[{i}]" for i in range(value.size)]
        for name, value in values.items()
    }


def _flat(values: Values, names: list[str]) -> Array:
    return np.concatenate([np.ravel(values[name]) for name in names])


def _points(rows: Table, columns: dict[str, list[str]], path: Path) -> list[Values]:
    blocks = {name: np.column_stack([rows.column(c) for c in cs]) for name, cs in columns.items()}
    for name, block in blocks.items():
        if not (given := np.isfinite(block).all(axis=1)).all():
            line = rows.lines[int(given.argmin())]
            raise InputError(f"{path}, line {line}: the parameter '{name}' has no value")
    split = [b[:, 0].tolist() if columns[name] == [name] else b for name, b in blocks.items()]
    return [dict(zip(blocks, row, strict=True)) for row in zip(*split, strict=True)]


def _outputs(rows: Table, headers: list[str], wanted: list[str] | None, path: Path) -> Outputs:
    """Every output, with the runs along its first axis."""
    parts: dict[str, list[tuple[float | None, bool, str]]] = {}
    for header in headers:
        match = _PART.fullmatch(header)
        place = parse_number(match["index"] or match["along"]) if match else None
        name = match["name"] if match and place is not None else header
        parts.setdefault(name, []).append((place, bool(match and match["along"]), header))
    for name in wanted or ():
        if name not in parts:
            raise InputError(
                f"{path} has no column for the output '{name}'; {suggest(name, parts)}"
            )
    if not parts:
        raise InputError(f"{path} has parameters, but no column of outputs")
    if not wanted:
        try:
            for header in headers:
                rows.column(header)
        except InputError as error:
            hint = "If that column is no output, list those that are as `outputs` under [model]"
            raise InputError(f"{error}. {hint}") from None
    outputs = {}
    for name in wanted or parts:
        if [place for place, _, _ in parts[name]] == [None]:
            outputs[name] = Series(rows.column(name))
            continue
        if len({(place is None, along) for place, along, _ in parts[name]}) > 1:
            raise InputError(f"{path}: the columns of '{name}' mix different forms")
        places, along, names = zip(*sorted(parts[name]), strict=True)
        values = np.column_stack([rows.column(header) for header in names])
        outputs[name] = Series(values, places if along[0] else None)
    return outputs


def _from_folder(study: Study, values: Values, folder: Path) -> Outcome:
    record = read_folder(study.model, values, folder)
    packed = pack_outputs(record.outputs()) if record.status == "ok" else b""
    return Outcome(record.status, record.reason, worker="imported", outputs=packed)


def _snap(
    keys: list[bytes], points: list[Values], wanted: list[bytes], names: list[str]
) -> list[bytes]:
    """Undo the rounding that a spreadsheet, or a solver's own listing, gave to exported points."""
    from scipy.spatial import KDTree

    layouts = {key.partition(b"\n")[0] for key in keys}
    wanted = [key for key in wanted if key.partition(b"\n")[0] in layouts]
    if not wanted:
        return keys
    exact = np.array([_flat(unpack_values(key), names) for key in wanted])
    given = np.array([_flat(values, names) for values in points])
    spread = np.ptp(exact, axis=0)
    scale = np.where(spread > 0, spread, np.abs(exact[0]) + np.finfo(float).tiny)
    nearest = KDTree(exact / scale).query(given / scale)[1]
    tolerance = np.minimum(_ROUNDING * np.abs(exact[nearest]), scale / 1000)
    close = np.abs(given - exact[nearest]) <= tolerance
    return [
        wanted[i] if ok else key for key, i, ok in zip(keys, nearest, close.all(1), strict=True)
    ]
