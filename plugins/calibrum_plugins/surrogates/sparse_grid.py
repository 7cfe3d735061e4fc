"""Polynomial interpolation on a sparse grid."""

from calibrum import Array, Design, Prior, Surrogate, Tree
from calibrum_plugins.numerics.chaos import Chaos
from calibrum_plugins.numerics.smolyak import expand_on_grid, require_grid


class GridInterpolation(Surrogate):
    """The polynomial through the nodes of a `sparse-grid` design, whose checks give its error."""

    def check(self, prior: Prior, design: Design) -> None:
        require_grid(prior, design)

    def learn(self, prior: Prior, x: Array, y: Array) -> Chaos:
        return expand_on_grid(prior, x, y)

    def restore(self, prior: Prior, state: Tree) -> Chaos:
        return Chaos.of(prior, **state)
