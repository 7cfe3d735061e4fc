"""The contract of an analysis, a statistic of a model's outputs."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from calibrum.arrays import Tree
from calibrum.errors import InputError
from calibrum.loading.options import Plugin
from calibrum.propagation.response import Response, Source
from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Statistics:
    """What an analysis found for one output of m values."""

    maps: Tree
    """Arrays (..., m), in nested dictionaries. NaN means undefined.

    The report ranks inputs by a dictionary under `total` (shares of the variance), `index` (HSIC)
    or `mu_star` (mean absolute effects). It draws a `density` over `value`, and any other array of
    a field. `ci_low` and `ci_high` hold the ends of 95% intervals, under the same keys.
    """
    overall: Tree = field(default_factory=dict)
    """JSON values for the whole output. In the summary they replace maps of the same name."""
    doubts: tuple[str, ...] = ()
    """Each reason not to trust them, with what to change."""


class Analysis(Plugin):
    """Computes statistics of one output at a time."""

    role: ClassVar[str] = "analysis"

    name: str | None = Field(default=None, pattern=r"^\w[\w .+-]*$")
    """Its key in the results, to tell two of one kind apart. By default, its kind."""
    outputs: list[str] | None = Field(default=None, min_length=1)
    """The outputs to analyse. By default, all of them."""
    under: Literal["prior", "posterior"] | None = None
    """How inputs are distributed. By default the prior, or with no design the posterior."""

    @abstractmethod
    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        """The statistics of one output."""

    def check(self, source: Source) -> None:
        """Raise `InputError`, before any run is made, if the source cannot give this analysis.

        By default it must give equally weighted draws.
        """
        if source.design and not source.surrogate and not source.design.representative:
            raise InputError(
                "this design's points are not draws from the prior; add a [surrogate], or use "
                "a design such as 'sobol'"
            )

    def of(self, subject: FittedSurrogate | Response, seed: int = 0) -> Statistics:
        """Analyse a fitted surrogate under its prior, or runs that were made elsewhere."""
        response = subject if isinstance(subject, Response) else Response.of_surrogate(subject)
        self.check(response.source)
        found, fitted = self.analyse(response, np.random.default_rng(seed)), response.surrogate
        if fitted and fitted.error and (doubt := fitted.error.doubt(fitted.surrogate.max_error)):
            return replace(found, doubts=(f"the surrogate {doubt}", *found.doubts))
        return found
