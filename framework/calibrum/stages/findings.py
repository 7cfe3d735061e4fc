"""What one stage of a study hands to the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from calibrum.arrays import Tree

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Findings:
    """The outcome of a stage. `first | second` merges two."""

    summary: Tree = field(default_factory=dict)
    """Top-level keys of the JSON summary. `notes` lists sentences that do not touch the verdict."""
    arrays: Tree = field(default_factory=dict)
    """Top-level groups of results.h5."""
    doubts: tuple[str, ...] = ()
    """Each reason not to trust the result, with what to change."""
    exact: bool = True
    """False if the numbers come from a surrogate."""
    surrogates: "dict[str, FittedSurrogate]" = field(default_factory=dict)
    """Surrogates to save, by the name of what they predict."""

    def __or__(self, other: "Findings") -> "Findings":
        return Findings(
            _merged(self.summary, other.summary),
            _merged(self.arrays, other.arrays),
            self.doubts + other.doubts,
            self.exact and other.exact,
            self.surrogates | other.surrogates,
        )


def _merged(first: Mapping[str, object], second: Mapping[str, object]) -> Tree:
    merged = {**first, **second}
    for key in first.keys() & second.keys():
        one, other = first[key], second[key]
        if isinstance(one, Mapping) and isinstance(other, Mapping):
            merged[key] = _merged(one, other)
        elif isinstance(one, list) and isinstance(other, list):
            merged[key] = one + other
    return merged
