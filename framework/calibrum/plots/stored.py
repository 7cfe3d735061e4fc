"""What the plots read from a result."""

import json
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from calibrum import hdf5
from calibrum.arrays import Array, Tree
from calibrum.errors import InputError, suggest
from calibrum.plots.canvas import NothingToPlot
from calibrum.plots.marks import Coordinates
from calibrum.results.file import ResultFile

Names: TypeAlias = str | Sequence[str] | None


def parts(result: ResultFile, *path: str) -> dict[str, str]:
    """The path of each member of a group, by name. An absent group has none."""
    group = "/".join(map(hdf5.escape, path))
    keys = hdf5.members(result.node(group)) if group in result else {}
    return {name: f"{group}/{key}" for name, key in keys.items()}


def choose(
    known: Iterable[str],
    asked: Names,
    what: str,
    most: int,
    why: str = "",
    order: Iterable[str] = (),
) -> tuple[list[str], str]:
    """The names asked for, or else the first `most`, which are put in `order` if that is given.

    The second value is a note, which ends with `why`, if any were left out unasked.
    """
    names = list(known)
    if not names:
        raise NothingToPlot(f"this result has no {what} for this plot")
    if asked is None:
        first = names[:most]
        note = f"{most} of {len(names):,} {what}. {why}".strip() if len(names) > most else ""
        return [name for name in order if name in first] or first, note
    chosen = []
    for name in [asked] if isinstance(asked, str) else asked:
        if not (found := [n for n in names if n == name or n.startswith(f"{name}[")]):
            raise InputError(f"'{name}' is not among this plot's {what}; {suggest(name, names)}")
        chosen += found
    return chosen, ""


def draws(result: ResultFile, group: str = "posterior") -> dict[str, Array]:
    """Draws (chain, draw) by coordinate: `K`, or `field[0]` for part of a vector."""
    if group not in result:
        raise NothingToPlot(f"this result has no {group}")
    stored = result.posterior if group == "posterior" else result.read(group)
    found: dict[str, Array] = {}
    for name, values in stored.items():
        if values.ndim == 2:
            found[name] = values
        elif values.ndim == 3:
            found |= {f"{name}[{i}]": values[..., i] for i in range(values.shape[2])}
    return found


def logarithmic(result: ResultFile) -> set[str]:
    """The coordinates that have a log prior."""
    scales = result.read("scales")
    return set(scales["names"][scales["logarithmic"]].tolist())


def along_of(part: Tree) -> Array | None:
    """The coordinates kept beside some arrays: (m,), (m, k) for k of 2 or more, or None."""
    if part.get("along") is None:
        return None
    along = np.asarray(part["along"])
    return along[:, 0] if along.shape[1:] == (1,) else along


def coordinates(result: ResultFile, name: str, part: Tree) -> Coordinates:
    """The same, named after the column that gives them to the table or the output `name`."""
    tables = settings(result)
    measured = tables["observations"].get(name, {})
    outputs = tables["model"].get("outputs")
    output = outputs.get(measured.get("output", name)) if isinstance(outputs, dict) else None
    for table in (measured, output):
        if isinstance(table, dict) and isinstance(table.get("along"), str):
            return Coordinates(along_of(part), table["along"])
    return Coordinates(along_of(part))


def settings(result: ResultFile) -> Tree:
    """The study's tables, with every default filled in."""
    return json.loads(result.node("study").attrs["tables"])
