"""The contract of a reducer, which maps outputs to fewer numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from calibrum.arrays import Array, Series, Tree
from calibrum.errors import InputError
from calibrum.loading.options import Plugin
from calibrum.numerics.noise_root import NoiseRoot
from calibrum.priors.prior import Prior


@dataclass(frozen=True)
class Snapshots:
    """What a reducer learns from. A calibration supplies every field."""

    outputs: Array
    """Outputs of solver runs, (n, m)."""
    points: Array | None = None
    """The points (n, d) of those runs."""
    along: Array | None = None
    """The coordinates of the m values."""
    prior: Prior | None = None
    """The prior from which the points were drawn."""
    observed: Array | None = None
    """The measurements, (m,)."""
    noise: NoiseRoot | None = None
    """The square root of the covariance of their errors."""


class Reduction(ABC):
    """A fitted reducer. Only `reduce` is required."""

    @abstractmethod
    def reduce(self, outputs: Array) -> Array:
        """Outputs (n, m) as (n, r) numbers."""

    def expand(self, reduced: Array) -> Array:
        """Map (n, r) numbers back to outputs (n, m), for a reduction that can."""
        raise NotImplementedError(f"{type(self).__name__} cannot map back to outputs")

    def weights(self, at: Array) -> Array:
        """The derivative (m, r) of `reduce` at one output (m,).

        A calibration keeps these combinations of the observations. The default takes finite
        differences, in time m^2; a linear reduction should return its matrix.
        """
        step = 1e-4 * (np.abs(at).max() or 1.0)
        rows = max(1, 2**20 // len(at))
        moved = [
            self.reduce(at + step * np.eye(min(rows, len(at) - start), len(at), start))
            for start in range(0, len(at), rows)
        ]
        return (np.vstack(moved) - self.reduce(at[None])) / step

    def held_out_loss(self, outputs: Array, folds: Array) -> Array | None:
        """The mean square (m,) that is lost of its own runs (n, m), if that comes cheaply.

        Each run is reduced and mapped back as if only the other `folds` (n,) had been seen.
        Without this the host fits the reducer again for each fold.
        """
        return None

    def details(self) -> Tree:
        """JSON values for the summary. The report draws a `spectrum` of sizes, in noise sds."""
        return {}

    def state(self) -> Tree:
        """The arrays from which `Reducer.restore` rebuilds this reduction."""
        raise NotImplementedError(f"{type(self).__name__} cannot be saved")


class Reducer(Plugin):
    """Learns a `Reduction`."""

    role: ClassVar[str] = "reducer"

    @abstractmethod
    def fit(self, snapshots: Snapshots) -> Reduction:
        """Return a new fitted reduction."""

    def runs_needed(self, dimension: int, so_far: Snapshots | None) -> int:
        """How many prior runs in all a calibration should fit this reducer on.

        It asks first with None, then again after each batch, until the answer stops growing or
        half of its budget is spent. `dimension` counts the model's inputs.
        """
        return 5 * (dimension + 1)

    def restore(self, state: Tree) -> Reduction:
        """Rebuild a saved reduction."""
        raise NotImplementedError(f"{type(self).__name__} cannot be loaded")


@dataclass(frozen=True)
class Features:
    """Named numbers that describe n series."""

    names: tuple[str, ...]
    values: Array
    """Finite numbers, (n, r)."""
    absent: Array
    """Where (n, r) a feature does not occur, so that its value is a stand-in."""
    at_least: Array | None = None
    """The least (n, r) that each absent feature could be had the series gone on, or NaN for one
    that would never occur. By default its stand-in."""


class FeatureReducer(Reducer):
    """A reducer that learns nothing, and so can read each run on that run's own coordinates.

    In an observation table, the noise describes the features and not the series.
    """

    @abstractmethod
    def extract(self, series: Series) -> Features:
        """The features of series whose values are (n, m). Raise `RunFailed` if there are none."""

    def measure(self, series: Series | None) -> Features:
        """The features of the measured series (1, m), which is None if the table has none."""
        if series is None:
            raise InputError("the key 'value' is missing")
        return self.extract(series)

    def fit(self, snapshots: Snapshots) -> Reduction:
        return _Extraction(self, snapshots.along)


@dataclass(frozen=True)
class _Extraction(Reduction):
    reducer: FeatureReducer
    along: Array | None

    def reduce(self, outputs: Array) -> Array:
        return self.reducer.extract(Series(outputs, self.along)).values
