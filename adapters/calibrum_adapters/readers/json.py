"""JSON files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from calibrum import Array, read_text
from calibrum_adapters.readers.arrays import Fetch, NamedArrayReader, pick_name


class JsonReader(NamedArrayReader):
    """Numbers in a JSON file, named by a path such as "results.wells.0.head".

    A key that meets a list is looked up in each of its entries.
    """

    @contextmanager
    def open(self, path: Path) -> Iterator[Fetch]:
        try:
            document = json.loads(read_text(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is not JSON, or is cut short: {error}") from None
        yield lambda name, part: _as_array(_follow(document, name or ""), name)[part]


def _follow(node: Any, path: str) -> Any:
    key, _, rest = path.partition(".")
    if isinstance(node, dict):
        if path in node:
            return _follow(node[path], "")
        return _follow(node[pick_name(key or None, list(node))], rest)
    if not path:
        return node
    if not isinstance(node, list):
        raise LookupError(f"there is no '{key}' inside {node!r:.60}")
    if not key.removeprefix("-").isdecimal():
        return [_follow(entry, path) for entry in node]
    if not -len(node) <= int(key) < len(node):
        raise LookupError(f"there is no entry {key} in a list of {len(node)}")
    return _follow(node[int(key)], rest)


def _as_array(node: Any, name: str | None) -> Array:
    try:
        return np.array(node, dtype=float)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(
            f"expected numbers, in lists of equal length, at '{name or '.'}'; found {node!r:.60}"
        ) from None
