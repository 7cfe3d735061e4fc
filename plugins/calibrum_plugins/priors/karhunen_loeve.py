"""A Gaussian random field, as a truncated Karhunen-Loeve expansion."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from scipy.special import ndtr, ndtri

from calibrum import Array, Grid, InputError, Marginal, StudyPath, TableLayout, read_table
from calibrum_plugins.numerics.kernels import KERNELS, KernelName

_MOST_EXACT_POINTS = 2000
"""Eigenvectors cost the cube of the points, so more take their modes from a subset."""
_MOST_VALUES = 200_000_000
_ROUNDING = 1e-12


class PointFile(TableLayout):
    """Points in a table, one to a row."""

    file: StudyPath
    """A text, CSV or .xlsx table."""
    along: list[str | int] | str | int | None = None
    """The columns of coordinates: header names, or indices from 0. By default, all of them."""

    def load(self) -> Array:
        table = read_table(self.file, self)
        keys = [self.along] if isinstance(self.along, str | int) else self.along
        points = np.column_stack([table.column(key) for key in keys or range(table.width)])
        if (gaps := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
            raise InputError(f"{self.file}, line {table.lines[gaps[0]]}: a coordinate is missing")
        return points


class KarhunenLoeve(Marginal):
    """A random field. The model receives its values at `points`, as a vector.

    The field is `mean + sum(sqrt(variance_i) * mode_i * q_i)`, and the uncertain coordinates are
    the standard normal q_i. The modes are the eigenvectors of the covariance at the points,
    largest first, each positive at the first point where it is not zero.
    """

    vector: ClassVar[bool] = True

    points: Grid | PointFile | list[float] | list[list[float]]
    """`{ start, stop, count }`, `{ file, along }`, or a list of numbers or of coordinate lists."""
    sd: PositiveFloat
    """The standard deviation at each point, before the expansion is cut short."""
    length: PositiveFloat | list[PositiveFloat]
    """The correlation length, or one for each axis."""
    mean: float | list[float] = 0.0
    """The mean, or one for each point."""
    kernel: KernelName = "exponential"
    """How correlation falls with distance."""
    modes: PositiveInt | None = None
    """How many modes to keep."""
    variance: float | None = Field(default=None, gt=0, le=1)
    """Instead of `modes`: keep the fewest modes that hold this share of the variance."""
    exponentiate: bool = False
    """Give the model exp(field), which is positive. `mean` and `sd` then describe its logarithm."""

    @field_validator("points", mode="before")
    @classmethod
    def _pick_table(cls, given: Any, info: ValidationInfo) -> Any:
        """One table's faults make a clearer message than those of each form that was tried."""
        if not isinstance(given, Mapping):
            return given
        form = PointFile if "file" in given else Grid
        return form.model_validate(given, context=info.context)

    @model_validator(mode="after")
    def _expandable(self) -> Self:
        if (self.modes is None) == (self.variance is None):
            raise InputError("give either `modes` or `variance`, such as variance = 0.95")
        count, axes = self._points.shape
        if isinstance(self.length, list) and len(self.length) != axes:
            raise InputError(f"{len(self.length)} lengths for points with {axes} coordinates")
        if isinstance(self.mean, list) and len(self.mean) != count:
            raise InputError(f"{len(self.mean)} means for {count} points")
        _ = self.basis
        return self

    @property
    def basis(self) -> Array:
        """The modes (size, points), each times its standard deviation."""
        return self._basis

    def value_coordinates(self) -> Array:
        """The points: (points,) on a line, and otherwise (points, axes)."""
        return self._points[:, 0] if self._points.shape[1] == 1 else self._points

    @cached_property
    def _basis(self) -> Array:
        points = self._points / np.asarray(self.length)
        kernel, count = KERNELS[self.kernel], len(points)
        chosen = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_EXACT_POINTS])
        variances, shapes = np.linalg.eigh(kernel.matrix(points[chosen], points[chosen]))
        variances, shapes = variances[::-1], shapes[:, ::-1]
        size = self._kept(variances)
        if len(chosen) == count:
            modes = shapes[:, :size] * np.sqrt(variances[:size])
        else:
            # Nystrom's extension from the chosen points; spare modes absorb their uneven spacing.
            spare = min(2 * size + 20, int((variances > _ROUNDING * variances[0]).sum()))
            if count * spare > _MOST_VALUES:
                raise InputError(f"{size} modes at {count:,} points are too many; keep fewer")
            weights = shapes[:, :spare] / np.sqrt(variances[:spare])
            blocks = np.array_split(points, count // 200)
            features = np.vstack([kernel.matrix(b, points[chosen]) @ weights for b in blocks])
            modes = features @ np.linalg.eigh(features.T @ features)[1][:, ::-1][:, :size]
        first = np.argmax(np.abs(modes) > 1e-6 * np.abs(modes).max(axis=0), axis=0)
        return np.ascontiguousarray(self.sd * (modes * np.sign(modes[first, np.arange(size)])).T)

    @property
    def size(self) -> int:
        return len(self.basis)

    def value(self, coordinates: Array) -> Array:
        # BLAS rounds differently for each batch size, and a run is recalled by its exact values.
        field = np.einsum("ni,ij->nj", coordinates, self.basis) + self.mean
        return np.exp(field) if self.exponentiate else field

    def coordinates(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            field = np.log(values) if self.exponentiate else values
            return (field - self.mean) @ self.basis.T / (self.basis**2).sum(axis=1)

    def log_density(self, x: Array) -> Array:
        return -0.5 * (x * x + np.log(2 * np.pi))

    def cdf(self, x: Array) -> Array:
        return ndtr(x)

    def quantile(self, level: Array) -> Array:
        return ndtri(level)

    def from_normal(self, score: Array) -> Array:
        return score

    def to_normal(self, x: Array) -> Array:
        return x

    @cached_property
    def _points(self) -> Array:
        if isinstance(self.points, Grid):
            points = self.points.points()
        elif isinstance(self.points, PointFile):
            points = self.points.load()
        elif len(set(map(np.shape, self.points))) == 1 and np.size(self.points[0]):
            points = np.array(self.points)
        else:
            raise InputError("points: expected one or more, each with as many coordinates")
        return points.reshape(len(points), -1)

    def _kept(self, variances: Array) -> int:
        """How many of the falling eigenvalues to keep."""
        usable = int((variances > _ROUNDING * variances[0]).sum())
        if self.variance is not None:
            shares = np.cumsum(variances) / variances.sum()
            return min(usable, int(np.searchsorted(shares, self.variance)) + 1)
        assert self.modes is not None
        if self.modes > usable:
            raise InputError(f"modes = {self.modes}, but this field has only {usable} to offer")
        return self.modes
