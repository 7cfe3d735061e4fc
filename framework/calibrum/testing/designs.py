"""The tests that every design passes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri

from calibrum import Array, Design, Evaluator, InputError, Layout, Prior, Tree, create
from calibrum.campaign.account import Account
from calibrum.evaluation.usage import Models, Usage
from calibrum.propagation.evaluator import DesignEvaluator
from calibrum.testing.assertions import assert_json, assert_shape, assert_standard_normal
from calibrum.testing.campaigns import with_account
from calibrum.testing.conformance import Conformance

PARAMETERS = {
    "a": {"prior": "uniform", "low": 10, "high": 14},
    "b": {"prior": "normal", "mean": -5, "sd": 0.01},
    "c": {"prior": "loguniform", "low": 1e-8, "high": 1e-6},
}
"""Priors far from the unit cube, and from each other."""
_Scores: TypeAlias = Callable[[Prior, Array], Array]
"""Maps draws from a prior to independent standard normal scores."""


class DesignConformance(Conformance[Design]):
    """Points must lie in the prior, and follow it if the design is `representative`.

    Give the design a few hundred runs: the more it has, the sharper the test.
    """

    collective = True

    def probe(self) -> Callable[[Design], Array | None]:
        return _points

    def test_points_follow_the_prior(self) -> None:
        self._judge(Prior(PARAMETERS))

    def test_correlation_is_followed_or_refused(self) -> None:
        self._judge_unless_refused(Prior(PARAMETERS, {"correlations": [["a", "c", 0.9]]}))

    def test_a_constraint_is_obeyed_or_refused(self) -> None:
        def scores(prior: Prior, points: Array) -> Array:
            return ndtri(prior.to_unit(points) * [2, 1, 1])

        self._judge_unless_refused(Prior(PARAMETERS, {"constraints": ["a < 12"]}), scores)

    def test_survives_failed_runs(self) -> None:
        self._judge(Prior(PARAMETERS), fails_above=13.5)

    def _judge_unless_refused(self, prior: Prior, scores: _Scores = Prior.to_normal) -> None:
        try:
            self.plugin.points(prior, np.random.default_rng(0))
        except InputError as refusal:
            assert str(refusal), "say why the prior does not suit"
        else:
            self._judge(prior, scores)

    def _judge(
        self, prior: Prior, scores: _Scores = Prior.to_normal, fails_above: float = np.inf
    ) -> None:
        layout = _lay_out(self.plugin, prior, fails_above)
        assert layout
        points = layout.points
        assert_shape(points, (max(len(points), 2), prior.dimension), "the points")
        assert np.isfinite(prior.log_density(points)).all(), "a point is outside the prior"
        assert len(points) % layout.block == 0, "the points must fill whole blocks"
        assert_json(layout.details, "`details`")
        if self.plugin.representative:
            drawn = points if layout.drawn is None else points[layout.drawn]
            advice = "the points must follow the prior, unless `representative` is False"
            assert_standard_normal(scores(prior, drawn), advice)


def _lay_out(design: Design, prior: Prior, fails_above: float = np.inf) -> Layout | None:
    """The layout, as the coordinator finds it."""

    def forward(**values: Array) -> Tree:
        points = prior.points(values)
        outputs = np.sin(prior.to_scaled(points)[:, :2])
        return {"y": np.where(points[:, :1] > fails_above, np.nan, outputs)}

    def work(account: Account) -> Layout:
        evaluate = DesignEvaluator(Evaluator(account, Models([model]), [Usage(0, prior, 1)]))
        return design.lay_out(prior, evaluate, np.random.default_rng(0))

    model = create("model", "python", function=forward, vectorized=True)
    return next(iter(with_account(model, work)), None)


def _points(design: Design) -> Array | None:
    layout = _lay_out(design, Prior(PARAMETERS))
    return layout.points if layout else None
