"""These protocols know only single numbers, so a vector `k` travels as `k_1`, `k_2`, ..."""

import math
from typing import Any

import numpy as np

from calibrum import Values


def labels(name: str, shape: tuple[int, ...]) -> list[str]:
    """The name of each number in an array of this shape."""
    return [f"{name}_{n + 1}" for n in range(math.prod(shape))] if shape else [name]


def scalars(values: Values) -> list[tuple[str, Any]]:
    """Each number or string with its label, in order."""
    return [
        pair
        for name, value in values.items()
        for pair in zip(labels(name, np.shape(value)), np.ravel(value).tolist(), strict=True)
    ]
