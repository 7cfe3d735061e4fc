"""What the analyses that work on draws have in common."""

from pydantic import Field

from calibrum import Analysis, Array, Tree

Z = 1.959964
"""Standard errors on each side of a 95% confidence interval."""


class SamplingAnalysis(Analysis):
    """An analysis of the design's runs, the posterior's draws, or draws from a surrogate."""

    samples: int | None = Field(default=None, ge=100, le=10_000_000)
    """Draws from a surrogate. By default 200,000 for a scalar, and down to 10,000 for a field."""


def with_intervals(**estimates: tuple[Array | Tree, Array | Tree, Array | Tree]) -> Tree:
    """Each (estimate, low, high) by name, as the estimates beside `ci_low` and `ci_high`."""
    values, low, high = (
        dict(zip(estimates, part, strict=True)) for part in zip(*estimates.values(), strict=True)
    )
    return {**values, "ci_low": low, "ci_high": high}
