"""What one stage of a study hands to the result."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from calibrum.arrays import Tree

if TYPE_CHECKING:
    from calibrum.fitted import FittedSurrogate


@dataclass(frozen=True)
class Findings:
    """The outcome of a stage."""

    summary: Tree = field(default_factory=dict)
    """Top-level keys of the JSON summary."""
    arrays: Tree = field(default_factory=dict)
    """Top-level groups of results.h5."""
    doubts: tuple[str, ...] = ()
    """Each reason not to trust the result, with what to change."""
    exact: bool = True
    """False if the numbers come from a surrogate."""
    surrogates: "dict[str, FittedSurrogate]" = field(default_factory=dict)
    """Surrogates to save, by the name of what they predict."""
