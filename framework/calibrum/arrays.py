"""The shapes in which numbers travel between the host and its plugins."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

Values: TypeAlias = Mapping[str, Any]
"""Parameter values by name: floats (or vectors) for one run, arrays (n, ...) for a batch."""

Tree: TypeAlias = dict[str, Any]
"""What can be stored: arrays, numbers and strings, in nested dictionaries."""


@dataclass(frozen=True, init=False)
class Series:
    """An output with its coordinates.

    `values` has any shape. `along` labels its last axis: (m,) for times or distances, (m, k) for
    points in k dimensions, or None.
    """

    values: Array
    along: Array | None

    def __init__(self, values: ArrayLike, along: ArrayLike | None = None) -> None:
        object.__setattr__(self, "values", np.asarray(values, dtype=float))
        object.__setattr__(self, "along", None if along is None else np.asarray(along, dtype=float))


Outputs: TypeAlias = dict[str, Series]


def same_layout(series: Series, other: Series) -> bool:
    """Whether two outputs have one shape and the same coordinates, so that they can be stacked."""
    if series.values.shape != other.values.shape:
        return False
    if series.along is None or other.along is None:
        return series.along is other.along
    return np.array_equal(series.along, other.along)
