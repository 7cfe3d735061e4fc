"""Where a code or protocol knows only single numbers, a vector `k` becomes `k_1`, `k_2`, ..."""

import math
from typing import Any

import numpy as np

from calibrum import Values, parse_number


def labels(name: str, shape: tuple[int, ...]) -> list[str]:
    """The name of each number in an array of this shape."""
    return [f"{name}_{n + 1}" for n in range(math.prod(shape))] if shape else [name]


def scalars(values: Values) -> list[tuple[str, Any]]:
    """Each number or string with its label, in order."""
    pairs: list[tuple[str, Any]] = []
    for name, value in values.items():
        if isinstance(value, float):
            pairs.append((name, float(value)))
        else:
            pairs += zip(labels(name, np.shape(value)), np.ravel(value).tolist(), strict=True)
    return pairs


def number_in(word: str) -> float | None:
    """The finite number that a word spells, or None. Commas and spaces never group digits here."""
    try:
        number = float(word)
    except ValueError:
        return None if "," in word or " " in word else parse_number(word)
    return number if math.isfinite(number) and "_" not in word else None
