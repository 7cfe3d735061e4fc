"""The evidence behind `verified`: a check against unseen solver runs, and its limits."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from calibrum.arrays import Array, Tree


class Limits:
    """The limits that several methods share. docs/verdict.md lists them."""

    SHIFT: Final = 0.15
    """A posterior is right if each mean is within this many sds, and each sd within this share."""
    LOG_LIKELIHOOD: Final = 0.14
    """An error in the log-likelihood with this sd moves no mean by more than as many sds."""
    SURROGATE: Final = 0.1
    """An error of this share of an output's sd adds only 1% to its variance."""
    PREDICTION: Final = 0.25
    """An error of this share of an output's posterior sd widens its band by only 3%."""
    CHECK_RUNS: Final = 4
    """Fewer runs than this agree with a poor approximation too often by chance."""
    SEPARATE_VALUES: Final = 20
    """An output this short may hold unrelated quantities, so each value is judged by itself."""


@dataclass(frozen=True)
class Check:
    """How an approximation fared on solver runs that it had not seen."""

    inputs: Array
    """The inputs (n, k) of those runs. The host makes sure that the solver ran there."""
    error: float
    """The error that they showed; NaN if they could not show it."""
    limit: float
    """The largest error that leaves the answer right."""
    of: str = "the log-likelihood"
    """What erred, in words."""

    @classmethod
    def of_errors(cls, inputs: Array, errors: Array, limit: float) -> "Check":
        """From errors (n,) in the log-likelihood. Only their sd matters to a posterior."""
        if len(errors) < Limits.CHECK_RUNS:
            return cls(inputs, np.nan, limit)
        bounded = np.clip(np.nan_to_num(errors, nan=1e100), -1e100, 1e100)
        return cls(inputs, float(bounded.std(ddof=1)), limit)

    @property
    def passed(self) -> bool:
        """Whether there were enough runs, and the error is within the limit."""
        return len(self.inputs) >= Limits.CHECK_RUNS and bool(self.error <= self.limit)

    def summary(self) -> Tree:
        """The check as JSON values."""
        return {"of": self.of, "runs": len(self.inputs), "error": self.error, "limit": self.limit}
