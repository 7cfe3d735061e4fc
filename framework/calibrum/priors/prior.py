"""The joint prior: marginals, a Gaussian copula and constraints."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from calibrum.arrays import Array, Values
from calibrum.errors import InputError, suggest
from calibrum.loading.options import Options, Origin, validate
from calibrum.priors import constraints
from calibrum.priors.marginal import Marginal

_LEAST_ADMITTED = 1e-4
"""Constraints that leave a smaller share of the prior make rejection too slow."""
_DRAWS_TO_JUDGE = 2_000_000
"""So many draws measure that share to about 7%."""


class Dependence(Options):
    """How parameters depend on each other under the prior."""

    correlations: list[tuple[str, str, Annotated[float, Field(gt=-1, lt=1)]]] = Field(default=[])
    """A Gaussian copula, as `["a", "b", 0.7]` for each pair whose normal scores correlate."""
    constraints: list[str] = Field(default=[])
    """Inequalities such as `"v2 > v1"`. The prior is zero wherever one fails."""


class Prior:
    """A distribution over points of shape (n, d).

    A scalar parameter takes one of the d coordinates, a vector parameter several, and a fixed
    value none. Points can be mapped to three other coordinate systems:

    - `unit`: independent and uniform on (0, 1), before constraints;
    - `normal`: independent and standard normal, before constraints;
    - `scaled`: shifted and stretched to a spread near 1, after a logarithm for log priors. Unlike
      the other two it bends nothing else, so a linear model stays linear.
    """

    def __init__(
        self, marginals: Mapping[str, Any], dependence: Dependence | Mapping[str, Any] | None = None
    ) -> None:
        """Each marginal is a `Marginal`, a table, a frozen scipy distribution or a fixed number."""
        origin = Origin()
        self.marginals = {
            name: validate(Marginal, given, origin, f"parameter '{name}'")  # type: ignore[type-abstract]
            for name, given in marginals.items()
        }
        self.dependence = validate(Dependence, dependence or {}, origin, "dependence")
        self.columns: dict[str, slice] = {}
        """The coordinates of each parameter."""
        self.names: list[str] = []
        """The name of each coordinate: `K`, or `field[0]` for part of a vector."""
        self.axes: list[Marginal] = []
        """The marginal of each coordinate."""
        for name, marginal in self.marginals.items():
            size = marginal.size
            self.columns[name] = slice(len(self.names), len(self.names) + size)
            self.names += [f"{name}[{i}]" if marginal.vector else name for i in range(size)]
            self.axes += [marginal] * size
        self.dimension = len(self.names)
        self._factor = self._copula_factor()
        scalars = [name for name, marginal in self.marginals.items() if not marginal.vector]
        self._constraints = {
            text: constraints.names_in(text, scalars) for text in self.dependence.constraints
        }

    @property
    def independent(self) -> bool:
        """Whether there is neither a copula nor a constraint."""
        return self._factor is None and not self._constraints

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d) that obey the constraints."""

        def propose(found: int, tried: int) -> Array:
            size = min(max(count, tried), count + 100_000)
            return self.from_normal(rng.standard_normal((size, self.dimension)))

        return self.first_admitted(count, propose)

    def first_admitted(
        self, count: int, propose: Callable[[int, int], Array], copies: int = 1
    ) -> Array:
        """The first `count` proposed rows that obey the constraints.

        `propose(found, tried)` gives further rows. A row holds `copies` points side by side.
        """
        parts, found, tried = [np.empty((0, copies * self.dimension))], 0, 0
        while found < count:
            if tried > _DRAWS_TO_JUDGE and found < _LEAST_ADMITTED * tried:
                raise InputError(
                    f"the constraints {list(self._constraints)} leave under {_LEAST_ADMITTED:.2%} "
                    "of the prior; narrow the priors, or use other parameters, such as a difference"
                )
            rows = propose(found, tried)
            obeyed = self.admits(rows.reshape(copies * len(rows), self.dimension))
            parts.append(rows[obeyed.reshape(-1, copies).all(axis=1)])
            found, tried = found + len(parts[-1]), tried + len(rows)
        return np.vstack(parts)[:count]

    def log_density(self, points: Array) -> Array:
        """The log density (n,), or -inf outside the support. Constraints do not rescale it."""
        with np.errstate(all="ignore"):
            density = self._each("log_density", points).sum(axis=1)
            if self._factor is not None:
                scores = self._each("to_normal", points)
                white = scores @ self._inverse_factor.T
                density += 0.5 * (scores**2 - white**2).sum(axis=1)
                density -= np.log(np.diag(self._factor)).sum()
        return np.where(np.isnan(density) | ~self.admits(points), -np.inf, density)

    def admits(self, points: Array) -> Array:
        """Which points (n,) obey the constraints."""
        admitted = np.ones(len(points), dtype=bool)
        for text, names in self._constraints.items():
            admitted &= constraints.holds(text, {n: self._value(n, points) for n in names})
        return admitted

    def from_normal(self, scores: Array) -> Array:
        return self._each(
            "from_normal", scores if self._factor is None else scores @ self._factor.T
        )

    def to_normal(self, points: Array) -> Array:
        scores = self._each("to_normal", points)
        return scores if self._factor is None else scores @ self._inverse_factor.T

    def from_unit(self, unit: Array) -> Array:
        from scipy.special import ndtri

        return (
            self._each("quantile", unit) if self._factor is None else self.from_normal(ndtri(unit))
        )

    def to_unit(self, points: Array) -> Array:
        from scipy.special import ndtr

        return self._each("cdf", points) if self._factor is None else ndtr(self.to_normal(points))

    def to_logarithms(self, points: Array) -> Array:
        """A copy of points (..., d), with the logarithm of each coordinate that has a log prior."""
        values = np.array(points, dtype=float)
        with np.errstate(all="ignore"):
            return np.log(values, out=values, where=self.logarithmic)

    def from_logarithms(self, values: Array) -> Array:
        """The inverse of `to_logarithms`."""
        points = np.array(values, dtype=float)
        with np.errstate(over="ignore"):
            return np.exp(points, out=points, where=self.logarithmic)

    def to_scaled(self, points: Array) -> Array:
        centre, spread = self._scales
        return (self.to_logarithms(points) - centre) / spread

    def from_scaled(self, scaled: Array) -> Array:
        centre, spread = self._scales
        return self.from_logarithms(centre + spread * scaled)

    def log_density_scaled(self, scaled: Array) -> Array:
        """The log density (n,) of scaled coordinates, Jacobian included."""
        centre, spread = self._scales
        jacobian = (centre + spread * scaled) @ self.logarithmic + np.log(spread).sum()
        return self.log_density(self.from_scaled(scaled)) + jacobian

    def quantiles(self, levels: Collection[float]) -> Array:
        """Marginal quantiles (levels, d), before constraints. Levels 0 and 1 give the bounds."""
        with np.errstate(divide="ignore"):
            return self._each("quantile", np.outer(list(levels), np.ones(self.dimension)))

    @cached_property
    def logarithmic(self) -> Array:
        """Which coordinates (d,) have a log prior."""
        return np.array([axis.logarithmic for axis in self.axes], dtype=bool)

    @cached_property
    def groups(self) -> list[tuple[Marginal, slice]]:
        """Each stretch of consecutive coordinates with equal marginals, and that marginal."""
        groups: list[tuple[Marginal, slice]] = []
        for index, axis in enumerate(self.axes):
            same = groups and (groups[-1][0] is axis or (not axis.vector and groups[-1][0] == axis))
            start = groups.pop()[1].start if same else index
            groups.append((axis, slice(start, index + 1)))
        return groups

    def values(self, points: Array) -> dict[str, Array]:
        """What each parameter is worth at the points: (n,), or (n, k) for a vector."""
        return {name: self._value(name, points) for name in self.marginals}

    def points(self, values: Values) -> Array:
        """The inverse of `values`. A row that no point of this prior gives is NaN."""
        parts = [m.coordinates(np.asarray(values[n], float)) for n, m in self.marginals.items()]
        points = np.concatenate(parts, axis=1)
        for name, again in self.values(points).items():
            given = np.reshape(values[name], (len(points), -1))
            rounding = 1e-12 * np.abs(given).max(axis=1, keepdims=True)
            points[~(np.abs(again.reshape(given.shape) - given) <= rounding).all(axis=1)] = np.nan
        return points

    def subset(self, names: Collection[str]) -> "Prior":
        """The prior of some parameters, with the dependence that involves only them."""
        return Prior(
            {name: marginal for name, marginal in self.marginals.items() if name in names},
            {
                "correlations": [
                    pair for pair in self.dependence.correlations if set(pair[:2]) <= set(names)
                ],
                "constraints": [t for t, used in self._constraints.items() if used <= set(names)],
            },
        )

    def _value(self, name: str, points: Array) -> Array:
        return self.marginals[name].value(points[:, self.columns[name]])

    def _each(self, method: str, given: Array) -> Array:
        """Apply a method of the marginals to their columns, with one call for equal marginals."""
        given = np.asarray(given, dtype=float)
        result = np.empty_like(given)
        for marginal, columns in self.groups:
            result[:, columns] = getattr(marginal, method)(given[:, columns])
        return result

    @cached_property
    def _scales(self) -> tuple[Array, Array]:
        low, centre, high = self.to_logarithms(self.quantiles([0.1587, 0.5, 0.8413]))
        return centre, (high - low) / 2

    @cached_property
    def _inverse_factor(self) -> Array:
        assert self._factor is not None
        return np.linalg.inv(self._factor)

    def _copula_factor(self) -> Array | None:
        if not self.dependence.correlations:
            return None
        matrix = np.eye(self.dimension)
        for first, second, correlation in self.dependence.correlations:
            if unknown := [name for name in (first, second) if name not in self.names]:
                raise InputError(
                    f"dependence.correlations: '{unknown[0]}' is not an uncertain parameter; "
                    f"{suggest(unknown[0], self.names)}"
                )
            i, j = self.names.index(first), self.names.index(second)
            if matrix[i, j]:
                raise InputError(
                    f"dependence.correlations: '{first}' with '{second}' already has a correlation"
                )
            matrix[i, j] = matrix[j, i] = correlation
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise InputError(
                "dependence.correlations: no joint distribution has these correlations "
                "(their matrix is not positive definite)"
            ) from None


def latin_hypercube(prior: Prior, count: int, rng: np.random.Generator) -> Array:
    """Draws (count, d), one in each of `count` equally likely slices of every input.

    Independent draws replace those that a constraint rules out.
    """
    slices = rng.permuted(np.tile(np.arange(count), (prior.dimension, 1)), axis=1).T
    points = prior.from_unit((slices + rng.uniform(1e-9, 1 - 1e-9, slices.shape)) / count)
    ruled_out = ~prior.admits(points)
    points[ruled_out] = prior.sample(int(ruled_out.sum()), rng)
    return points
