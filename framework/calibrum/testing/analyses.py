"""The tests that every analysis passes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from calibrum import (
    Analysis,
    Array,
    Design,
    Evaluator,
    InputError,
    Prior,
    Response,
    Source,
    Statistics,
    Tree,
    create,
)
from calibrum.testing.assertions import assert_close, assert_json, leaves, through_hdf5
from calibrum.testing.conformance import Conformance

_PARAMETERS = {name: {"prior": "uniform", "low": 0, "high": 1} for name in "ab"}


class AnalysisConformance(Conformance[Analysis]):
    """An analysis must give the right statistics of a simple output.

    The inputs `a` and `b` are uniform on (0, 1), and the output has two values: `a` and `1 + 2 b`.
    """

    expected: Tree
    """Some of its maps or `overall` values, worked out by hand: `{"mean": [0.5, 2]}`."""
    tolerance: float = 0.05
    """The error allowed, as a share of each map's largest value."""
    design: Design = create("design", "sobol", runs=512)
    """Where the runs are made."""

    def probe(self) -> Callable[[Analysis], Tree]:
        return partial(_on_runs, design=self.design)

    def test_is_right_on_runs(self) -> None:
        self._judge(_response(self.design))

    def test_is_right_on_a_surrogate(self) -> None:
        runs = _response(self.design)
        # This polynomial is exact here, and has an `expansion`, which an analysis may use.
        surrogate = create("surrogate", "pce", degree=1)
        fitted = surrogate.fit(runs.source.prior, runs.layout.points, runs.values)
        source = replace(runs.source, surrogate=surrogate)
        self._judge(replace(runs, source=source, surrogate=fitted))

    def test_leaves_failed_runs_out(self) -> None:
        runs = _response(self.design)
        ok = np.arange(len(runs.ok)) != 1
        try:
            self._judge(replace(runs, values=runs.values[ok], ok=ok))
        except InputError as refusal:
            assert str(refusal), "say why the analysis needs every run"

    def test_each_value_has_its_own_statistics(self) -> None:
        """A field often has a constant value, such as one on a boundary."""
        runs = _response(self.design)
        wider = np.column_stack([runs.values, np.full(len(runs.values), 3.0)])
        with np.errstate(all="ignore"):
            statistics = _analyse(self.plugin, replace(runs, values=wider))
        maps = dict(leaves(statistics.maps))
        for name, array in maps.items():
            assert array.shape[-1:] == (3,), f"the last axis of '{name}' must be the output's"
        found = statistics.overall | {name: array[..., :2] for name, array in maps.items()}
        assert_close(found, self.expected, "a constant value spoils the others", self.tolerance)

    def _judge(self, response: Response) -> None:
        statistics = _analyse(self.plugin, response)
        found = statistics.overall | statistics.maps
        assert_close(found, self.expected, "the statistics are wrong", self.tolerance)
        assert_json(statistics.overall, "`overall`")
        through_hdf5(statistics.maps)


def _model(points: Array) -> Array:
    return points * [1, 2] + [0, 1]


def _response(design: Design) -> Response:
    prior = Prior(_PARAMETERS)
    layout = design.lay_out(prior, cast(Evaluator, _model), np.random.default_rng(0))
    ok = np.ones(len(layout.points), dtype=bool)
    return Response(Source(prior, design), layout, _model(layout.points), ok)


def _analyse(analysis: Analysis, response: Response) -> Statistics:
    analysis.check(response.source)
    values = response.values.copy()
    statistics = analysis.analyse(response, np.random.default_rng(0))
    assert np.array_equal(values, response.values), "other analyses use these runs: change a copy"
    return statistics


def _on_runs(analysis: Analysis, design: Design) -> Tree:
    statistics = _analyse(analysis, _response(design))
    found = leaves(statistics.overall | statistics.maps)
    return {name: array for name, array in found if array.dtype.kind in "fi"}
