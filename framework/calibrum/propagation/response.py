"""One output of a model as an analysis sees it: through runs, or through a surrogate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array
from calibrum.errors import InputError
from calibrum.numerics.ensemble import Ensemble
from calibrum.priors.prior import Prior, latin_hypercube
from calibrum.surrogates.design import Design, Layout
from calibrum.surrogates.fitted import FittedSurrogate
from calibrum.surrogates.input_checks import as_runs
from calibrum.surrogates.surrogate import Surrogate

_FIELD_DRAWS = 10_000
_SCALAR_DRAWS = 200_000


@dataclass(frozen=True)
class Source:
    """Where an analysis will get its numbers, as far as that is known before any run."""

    prior: Prior
    design: Design | None = None
    surrogate: Surrogate | None = None
    posterior: bool = False
    """Whether the points are draws from a posterior, under which inputs depend on each other."""


@dataclass(frozen=True)
class Response:
    """An output of m values at the points of a design, with its surrogate if it has one."""

    source: Source
    layout: Layout
    values: Array
    """The outputs (k, m) of the k runs that succeeded."""
    ok: Array
    """Which of the layout's points (n,) those are."""
    surrogate: FittedSurrogate | None = None

    @classmethod
    def of_runs(
        cls, prior: Prior, x: ArrayLike, y: ArrayLike, design: Design | None = None
    ) -> "Response":
        """Outputs y (n, m) at x (n, d): draws from the prior, or the points of `design`."""
        points, values = as_runs(prior, x, y)
        return cls(Source(prior, design), Layout(points), values, np.ones(len(points), dtype=bool))

    @classmethod
    def of_surrogate(cls, fitted: FittedSurrogate) -> "Response":
        """A response that is known through a surrogate alone."""
        prior = fitted.prior
        layout = Layout(np.empty((0, prior.dimension)))
        source = Source(prior, surrogate=fitted.surrogate)
        return cls(source, layout, np.empty((0, fitted.size)), np.empty(0, dtype=bool), fitted)

    def draws(self, rng: np.random.Generator, count: int | None = None) -> tuple[Array, Ensemble]:
        """Equally weighted points (n, d) and their outputs. `count` applies to a surrogate."""
        if self.surrogate:
            count = count or max(_FIELD_DRAWS, _SCALAR_DRAWS // self.surrogate.size)
            points = latin_hypercube(self.source.prior, count, rng)
            return points, self.surrogate.ensemble(points)
        return self.drawn_runs()

    def drawn_runs(self) -> tuple[Array, Ensemble]:
        """Those runs of the solver itself that are equally weighted draws."""
        points, values = self.layout.points[self.ok], self.values
        if self.layout.drawn is not None:
            drawn = self.layout.drawn[self.ok]
            points, values = points[drawn], values[drawn]
        if len(points) < 2:
            raise InputError(f"statistics need at least 2 successful runs, found {len(points)}")
        return points, Ensemble(values)

    def whole_blocks(self, size: int) -> tuple[Array, Array]:
        """Points (k, size, d) and outputs (k * size, m) of the blocks in which no run failed."""
        if len(self.ok) % size:
            raise InputError(f"expected runs in blocks of {size}, found {len(self.ok)} runs")
        whole = self.ok.reshape(-1, size).all(axis=1).repeat(size)
        if whole.sum() < 2 * size:
            raise InputError(f"at least 2 blocks of {size} successful runs are needed")
        points, values = self.layout.points, self.values
        if not whole.all():
            points, values = points[whole], values[whole[self.ok]]
        return points.reshape(-1, size, self.source.prior.dimension), values
