"""What one stage of a study hands to the result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from calibrum.arrays import Tree
from calibrum.errors import CalibrumError
from calibrum.evaluation.checks import Check
from calibrum.posterior.calibrated import Calibrated
from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Findings:
    """The outcome of a stage. Unless it is `exact` or passes `checks`, it is unverified."""

    summary: Tree = field(default_factory=dict)
    """JSON values for the summary."""
    arrays: Tree = field(default_factory=dict)
    """Arrays for results.h5, in nested dictionaries."""
    exact: bool = False
    """Whether the numbers come from the solver itself, with no approximation of this stage's."""
    checks: tuple[Check, ...] = ()
    """How each approximation fared on solver runs that it had not seen."""
    doubts: tuple[str, ...] = ()
    """Each further reason not to trust the result, with what to change."""
    notes: tuple[str, ...] = ()
    """Sentences for the user that do not touch the verdict."""
    surrogates: Mapping[str, FittedSurrogate] = field(default_factory=dict)
    """Surrogates to save, by the name of what they predict."""
    rules_out_failures: bool = True
    """Whether the answer leaves out the points where runs failed. A surrogate would fill them."""
    posterior: Calibrated | None = None
    """The calibration's answer, for the stages after it."""

    def __post_init__(self) -> None:
        if not all(
            isinstance(part, tuple | list) for part in (self.checks, self.doubts, self.notes)
        ):
            raise CalibrumError("the `checks`, `doubts` and `notes` of findings must be tuples")

    def __or__(self, other: "Findings") -> "Findings":
        return self.joined([other])

    def joined(self, others: Iterable["Findings"]) -> "Findings":
        """These findings with others added. The claims, such as `exact`, remain those of these."""
        parts = [self, *others]
        return replace(
            self,
            summary=_merged([part.summary for part in parts]),
            arrays=_merged([part.arrays for part in parts]),
            checks=tuple(check for part in parts for check in part.checks),
            doubts=tuple(doubt for part in parts for doubt in part.doubts),
            notes=tuple(note for part in parts for note in part.notes),
            surrogates=_merged([part.surrogates for part in parts]),
            posterior=next((part.posterior for part in parts if part.posterior), None),
        )


def _merged(trees: list[Any]) -> Tree:
    found: dict[str, list[Any]] = {}
    for tree in trees:
        for key, value in tree.items():
            found.setdefault(key, []).append(value)
    for key, values in found.items():
        if len(values) > 1 and not all(isinstance(value, Mapping) for value in values):
            raise CalibrumError(f"two findings have the key '{key}'; a stage must choose another")
    return {key: _merged(values) if len(values) > 1 else values[0] for key, values in found.items()}
