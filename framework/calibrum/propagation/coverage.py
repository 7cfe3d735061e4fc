"""Does a design leave parts of the prior empty, where its surrogate cannot be checked?"""

import numpy as np

from calibrum.arrays import Array
from calibrum.priors.prior import Prior, latin_hypercube
from calibrum.propagation.response import Source
from calibrum.surrogates.design import Layout

_PROBES = 400
"""So many draws measure a share of the prior to about 2%."""
_WIDEST_GAP = 0.125
"""A gap up to this share of one input's prior is allowed, as in a grid of eight levels."""
_RARE = 9
"""Random runs leave a gap of (log(runs x inputs) + this) / runs about once in e^this designs."""
_FEWEST_RUNS = 20
"""Fewer runs are too few to have a usual spacing."""
_REMOTE_SHARE, _REMOTE_SCATTER = 0.3, 1.5
"""Random runs leave 5% of the prior remote. A hole is over this share + scatter / sqrt(runs)."""


def coverage_doubts(source: Source, layout: Layout) -> list[str]:
    """Held-out runs say nothing of the parts of the prior that a design leaves empty."""
    assert source.design
    if not source.surrogate or source.design.implied_surrogate():
        return []
    points = layout.points if layout.drawn is None else layout.points[layout.drawn]
    if not (hole := _hole(source.prior, np.unique(points, axis=0))):
        return []
    return [
        f"{hole}, so the surrogate is not checked there; use a design that fills the prior, such "
        "as 'sobol', or narrow the priors"
    ]


def _hole(prior: Prior, points: Array) -> str | None:
    """Where points leave more of the prior empty than as many random draws would."""
    from scipy.spatial import KDTree

    count, rng = len(points), np.random.default_rng(0)
    draws = latin_hypercube(prior, 10 * _PROBES, rng)
    for name, values, drawn in zip(prior.names, np.sort(points.T), np.sort(draws.T), strict=True):
        levels = np.searchsorted(drawn, values) / len(drawn)
        gaps = np.diff(levels, prepend=0, append=1)
        on_grid = 2 * len(np.unique(values)) <= count
        chance = 0 if on_grid else (np.log(count * prior.dimension) + _RARE) / count
        # Beyond the last run a surrogate has support on one side only.
        allowed = np.maximum(_WIDEST_GAP / np.r_[2, np.ones(count - 1), 2], chance)
        if gaps[at := int(np.argmax(gaps / allowed))] > allowed[at]:
            low, high = f"{values[at - 1]:.4g}", f"{values[at % count]:.4g}"
            where = {0: f"below {high}", count: f"above {low}"}.get(at, f"between {low} and {high}")
            return f"no run has {name} {where}, which is {gaps[at]:.0%} of its prior"
    if count < _FEWEST_RUNS:
        return None
    scaled = prior.to_scaled(points)
    tree = KDTree(scaled)
    spacing = tree.query(rng.permutation(scaled)[:_PROBES], k=2)[0][:, 1]
    remote = np.mean(tree.query(prior.to_scaled(draws[:_PROBES]))[0] > np.quantile(spacing, 0.95))
    if remote > _REMOTE_SHARE + _REMOTE_SCATTER / np.sqrt(count):
        return f"{remote:.0%} of the prior is farther from every run than runs are from each other"
    return None
