"""Gather the stages' findings into one verdict and one JSON summary."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from calibrum.arrays import Array, Tree, Values
from calibrum.stages.findings import Findings

_REASONS_SHOWN = 5


def summarise(findings: Findings) -> Tree:
    """The summary, with `reasons` for an unverified verdict. An undefined number is null."""
    verdict = "unverified" if findings.doubts else "exact" if findings.exact else "verified"
    reasons = list(dict.fromkeys(findings.doubts))
    return _plain({"runs": None, "verdict": verdict, "reasons": reasons, **findings.summary})


def describe_failures(reasons: Mapping[str, int], failed: Values) -> Tree:
    """The count of failed runs by reason, and the range of each scalar parameter among them."""
    scalars: dict[str, Array] = {n: np.asarray(v) for n, v in failed.items() if np.ndim(v) == 1}
    return {
        "reasons": dict(Counter(reasons).most_common(_REASONS_SHOWN)),
        "ranges": {name: [values.min(), values.max()] for name, values in scalars.items()},
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
