"""The tests that every reducer passes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from calibrum import Array, FeatureReducer, NoiseRoot, Prior, Reducer, Reduction, Snapshots
from calibrum.testing.assertions import (
    assert_close,
    assert_json,
    assert_rowwise,
    assert_shape,
    through_hdf5,
)
from calibrum.testing.conformance import Conformance


def pulses(runs: int = 60) -> Snapshots:
    """Bell-shaped series of 48 values from time 0 to 10, of height 1 to 2, peaking at 4 to 6."""
    prior = Prior(
        {
            "height": {"prior": "uniform", "low": 1, "high": 2},
            "time": {"prior": "uniform", "low": 4, "high": 6},
        }
    )
    points, along = prior.sample(runs + 1, np.random.default_rng(0)), np.linspace(0, 10, 48)
    outputs = points[:, :1] * np.exp(-0.5 * ((along - points[:, 1:]) / 1.5) ** 2)
    noise = NoiseRoot.of(np.linspace(0.05, 0.1, 48))
    return Snapshots(outputs[1:], points[1:], along, prior, outputs[0], noise)


class ReducerConformance(Conformance[Reducer]):
    """A reduction must be shorter than the outputs, and still tell runs apart."""

    snapshots: Snapshots = pulses()
    """The runs to learn from, with their points. Replace them if pulses do not suit."""

    def probe(self) -> Callable[[Reducer], Array]:
        return partial(_reduced, snapshots=self.snapshots)

    def test_reduces_each_output_alone(self) -> None:
        outputs = self.snapshots.outputs.copy()
        reduction = self.plugin.fit(self.snapshots)
        assert np.array_equal(outputs, self.snapshots.outputs), "`fit` must not change the runs"
        reduced = reduction.reduce(outputs.copy())
        assert_shape(reduced, (len(outputs), reduced.shape[-1]), "the reduced outputs")
        assert reduced.shape[1] < outputs.shape[1], "there must be fewer numbers than before"
        assert_rowwise(reduction.reduce, outputs, "`reduce`")
        assert_json(reduction.details(), "`details`")

    def test_keeps_information(self) -> None:
        reduced, points = _reduced(self.plugin, self.snapshots), self.snapshots.points
        assert points is not None, "the snapshots need their points"
        assert np.isfinite(reduced).all(), "a reduced value is NaN or infinite"
        terms = np.column_stack([np.ones(len(points)), reduced])
        guessed = terms[1::2] @ np.linalg.lstsq(terms[::2], points[::2])[0]
        left = np.mean((points[1::2] - guessed) ** 2, axis=0) / points.var(axis=0)
        assert left.min() < 0.5, "the reduced values say little about any parameter"

    def test_weights_and_expansion_agree_with_reduce(self) -> None:
        reduction, outputs = self.plugin.fit(self.snapshots), self.snapshots.outputs
        reduced = reduction.reduce(outputs)
        # Features are compared as they are, and may jump.
        if not isinstance(self.plugin, FeatureReducer):
            slopes = Reduction.weights(reduction, outputs[0])
            advice = "`weights` must be the derivative of `reduce`"
            assert_close(reduction.weights(outputs[0]), slopes, advice, 1e-2)
        if type(reduction).expand is not Reduction.expand:
            expanded = reduction.expand(reduced)
            assert_shape(expanded, outputs.shape, "the expanded outputs")
            assert_close(reduction.reduce(expanded), reduced, "`reduce` must undo `expand`", 1e-4)

    def test_can_be_saved_or_fitted_again(self) -> None:
        reduction = self.plugin.fit(self.snapshots)
        if type(reduction).state is Reduction.state:
            loaded = self.plugin.fit(self.snapshots)
        else:
            loaded = self.plugin.restore(through_hdf5(reduction.state()))
        outputs = self.snapshots.outputs
        advice = "`restore` must rebuild the reduction from its `state`"
        assert_close(loaded.reduce(outputs), reduction.reduce(outputs), advice)


def _reduced(reducer: Reducer, snapshots: Snapshots) -> Array:
    return reducer.fit(snapshots).reduce(snapshots.outputs)
