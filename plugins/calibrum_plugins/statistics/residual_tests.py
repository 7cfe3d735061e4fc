"""Can the model and its noise explain the data?

If they can, the whitened residuals at a posterior draw are independent and standard normal
(Johnson 2007), whatever was inferred. Their size is tested at each draw, and the p-values are
averaged. Their pattern is tested on their posterior mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calibrum import Array, Tree

_LEVEL = 0.01
"""The chance that a right model is rejected, by all the tests together."""


@dataclass(frozen=True)
class ResidualTests:
    """The tests of one observation table."""

    count: int
    spread: float
    """The root mean square of the whitened residuals, which should be near 1."""
    p_size: float
    """How probable residuals at least this large are. Near 1, they are suspiciously small."""
    p_structure: float
    """How probable it is that neighbouring residuals agree as much as these do."""

    @classmethod
    def of(cls, white: Array, along: Array | None) -> "ResidualTests":
        """Test whitened residuals (draws, m) at coordinates (m,) or (m, k), or in row order."""
        from scipy.special import chdtrc

        count = white.shape[1]
        squares = np.einsum("ij,ij->i", white, white)
        p_structure = _structure(white.mean(axis=0)[_neighbourly_order(along)])
        return cls(
            count, np.sqrt(squares.mean() / count), chdtrc(count, squares).mean(), p_structure
        )


def judge(tests: Mapping[str, ResidualTests]) -> Tree:
    """`adequate`, the `p_value` of all the tests together, and a `message` in plain words."""
    chances = 2 * len(tests)
    p_value = min(1.0, chances * min(min(t.p_size, t.p_structure) for t in tests.values()))
    level = _LEVEL / chances
    faults, small = [], []
    for name, test in sorted(tests.items(), key=lambda item: -item[1].spread):
        if test.p_size < level:
            faults.append(f"the residuals of '{name}' are {test.spread:.3g} times the noise")
        elif test.p_structure < level:
            faults.append(
                f"the residuals of '{name}' follow a pattern, which random noise does not"
            )
        elif 1 - test.p_size < level:
            small.append(f"the residuals of '{name}' are only {test.spread:.2g} times the noise")
    if faults:
        message = (
            f"The model cannot explain the data: {_listed(faults)}. The posterior is that of the "
            "model as stated, so it is probably too narrow or biased. Check the model, the priors' "
            'bounds and the noise, or allow for model error with noise of kind "discrepancy".'
        )
    elif small:
        message = (
            f"The model explains the data, but {_listed(small)}. If the noise is overstated, the "
            "posterior is wider than it need be."
        )
    else:
        message = "The model explains the data: the residuals look like the stated noise."
    return {"adequate": not faults, "p_value": p_value, "message": message}


def _listed(clauses: list[str]) -> str:
    more = [f"likewise for {len(clauses) - 3} more tables"] if len(clauses) > 3 else []
    return "; ".join(clauses[:3] + more)


def _neighbourly_order(along: Array | None) -> Array | slice:
    """An order in which consecutive measurements are close together."""
    if along is None:
        return slice(None)
    if along.ndim == 1:
        return np.argsort(along, kind="stable")
    from scipy.spatial import KDTree

    spans = np.ptp(along, axis=0)
    return KDTree(along / np.where(spans > 0, spans, 1), leafsize=1).indices


def _structure(white: Array) -> float:
    """Split residuals (m,) into 1, 2, 4, ... runs, and test the share of their energy in the means.

    For independent residuals of any common size that share is Beta(k/2, (m - k)/2) with k runs.
    """
    from scipy.special import betainc

    count, sums = len(white), np.append(0, np.cumsum(white))
    # A pattern that is far smaller than the noise is no fault.
    energy = max(white @ white, count / 2)
    p_values = []
    for runs in 2 ** np.arange(count.bit_length() - 1):
        edges = np.arange(runs + 1) * count // runs
        share = (np.diff(sums[edges]) ** 2 / np.diff(edges)).sum() / energy
        p_values.append(betainc((count - runs) / 2, runs / 2, max(0, 1 - share)))
    return min(1.0, len(p_values) * min(p_values)) if p_values else 1.0
