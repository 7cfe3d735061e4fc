"""What the plots read from a result."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from calibrum import hdf5
from calibrum.arrays import Array, Tree
from calibrum.errors import InputError, suggest
from calibrum.plots.canvas import NothingToPlot
from calibrum.results.file import Result

Names: TypeAlias = str | Sequence[str] | None


def parts(result: Result, *path: str) -> dict[str, str]:
    """The path of each member of a group, by name. An absent group has none."""
    group = "/".join(map(hdf5.escape, path))
    keys = hdf5.members(result.node(group)) if group in result else {}
    return {name: f"{group}/{key}" for name, key in keys.items()}


def choose(known: Iterable[str], asked: Names, most: int, what: str) -> tuple[list[str], str]:
    """The names asked for, or else the first few; with a note if any are left out."""
    names = list(known)
    if not names:
        raise NothingToPlot(f"this result has no {what} for this plot")
    if asked is None:
        return names[:most], f"{most} of {len(names):,} {what}." * (len(names) > most)
    chosen = []
    for name in [asked] if isinstance(asked, str) else asked:
        if not (found := [n for n in names if n == name or n.startswith(f"{name}[")]):
            raise InputError(f"'{name}' is not among this plot's {what}; {suggest(name, names)}")
        chosen += found
    return chosen, ""


def draws(result: Result, group: str = "posterior") -> dict[str, Array]:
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


def logarithmic(result: Result) -> set[str]:
    """The coordinates that have a log prior."""
    scales = result.read("scales")
    return set(scales["names"][scales["logarithmic"]].tolist())


def along_of(part: Mapping[str, Any]) -> Array | None:
    """The coordinates kept beside some arrays: (m,), (m, k) for k of 2 or more, or None."""
    along = part.get("along")
    if along is None:
        return None
    along = np.asarray(along)
    return along[:, 0] if along.ndim == 2 and along.shape[1] == 1 else along


def coordinate_name(result: Result, name: str) -> str | None:
    """The column that gives an observation table or an output its coordinates, if it is named."""
    tables = settings(result)
    measured = tables["observations"].get(name, {})
    outputs = tables["model"].get("outputs")
    output = outputs.get(measured.get("output", name)) if isinstance(outputs, dict) else None
    columns = (part.get("along") for part in (measured, output) if isinstance(part, dict))
    return next((column for column in columns if isinstance(column, str)), None)


def settings(result: Result) -> Tree:
    """The study's tables, with every default filled in."""
    return json.loads(result.node("study").attrs["tables"])
