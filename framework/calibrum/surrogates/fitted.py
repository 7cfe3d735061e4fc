"""A fitted surrogate: it predicts, knows its own error, and can be saved."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array, Tree
from calibrum.errors import CalibrumError, InputError
from calibrum.loading.description import describe
from calibrum.loading.options import Origin, validate
from calibrum.loading.registry import Registry
from calibrum.numerics.ensemble import Ensemble, Expansion
from calibrum.observations.reducer import Reduction, Snapshots
from calibrum.priors.marginal import Marginal
from calibrum.priors.prior import Prior, latin_hypercube
from calibrum.surrogates.cross_validation import Trial, run_trial
from calibrum.surrogates.error import SurrogateError
from calibrum.surrogates.surrogate import Predictor, Surrogate

_FORMAT = "calibrum surrogate 1"
_LARGEST_OUTPUT = 1e60
_PROBES = 400
_MOST_VALUES = 250_000_000


@dataclass(frozen=True, eq=False, repr=False)
class FittedSurrogate:
    """Predicts m outputs at points of `prior`. `Surrogate.fit` makes one.

    The constructor wraps a predictor that was made some other way. To be saved, that predictor
    needs a `state` that `surrogate.restore` accepts.
    """

    surrogate: Surrogate
    prior: Prior
    predictor: Predictor
    reduction: Reduction | None = None
    training: tuple[Array, Array] | None = None
    """The points (n, d) and outputs (n, m) that it was fitted to."""
    block: int = 1
    """Consecutive runs are held out together in blocks of this size."""
    drawn: Array | None = None
    """Which runs (n,) stand for the prior when the error is measured, if not all of them."""
    known_error: SurrogateError | None = None

    @classmethod
    def fit(
        cls, surrogate: Surrogate, prior: Prior, x: ArrayLike, y: ArrayLike
    ) -> "FittedSurrogate":
        """Check the runs, reduce the outputs if asked to, and learn them."""
        x, y = as_runs(prior, x, y)
        if surrogate.reducer and not surrogate.reducible:
            raise InputError("this surrogate takes no reducer")
        reduction = surrogate.reducer.fit(Snapshots(y, x)) if surrogate.reducer else None
        if reduction and type(reduction).expand is Reduction.expand:
            raise InputError("a surrogate's reducer must map back to the outputs, as 'eof' does")
        target = reduction.reduce(y) if reduction else y
        predictor = surrogate.learn(prior, x, target)
        _check_shape(surrogate, predictor, x, target.shape[1])
        return cls(surrogate, prior, predictor, reduction, (x, y))

    def predict(self, points: ArrayLike) -> Array:
        """Outputs (k, m) at points (k, d)."""
        learnt = self.predictor.predict(_as_points(self.prior, points))
        return self.reduction.expand(learnt) if self.reduction else learnt

    def variance(self, points: ArrayLike) -> Array | None:
        """The predictive variance (k, m), if the method has one. It includes truncation.

        It is widened if, on average over the prior, it falls short of the error on unseen runs.
        """
        variance = self._own_variance(_as_points(self.prior, points))
        if variance is None or not self.error:
            return variance
        return variance * self._widening + np.nan_to_num(self.error.discarded, posinf=0)

    def ensemble(self, points: Array) -> Ensemble:
        """`predict`, in a form that stays small for a large field."""
        if self._linear:
            return Ensemble(self.predictor.predict(points), *self._linear)
        spectrum = None if self.reduction else self.predictor.spectrum()
        if spectrum and spectrum.terms and len(spectrum.coefficients) < self.size:
            mean, others = spectrum.coefficients[0], spectrum.coefficients[1:]
            return Ensemble(spectrum.terms(points)[:, 1:], others, mean)
        if len(points) * self.size > _MOST_VALUES:
            raise InputError(
                f"{len(points):,} predictions of {self.size:,} values exceed the limit of "
                f'{_MOST_VALUES:,}; lower `samples`, or give the surrogate `reducer = "eof"`'
            )
        return Ensemble(self.predict(points))

    def expansion(self) -> Expansion | None:
        """The predictor's `Spectrum` in terms of the outputs, if it has one."""
        spectrum = self.predictor.spectrum()
        if not spectrum or not self.linear:
            return None
        basis, offset = self._linear or (None, 0.0)
        mean = Ensemble(spectrum.coefficients[:1], basis, offset).values()[0]
        degrees = None if spectrum.degrees is None else spectrum.degrees[1:]
        return Expansion(mean, Ensemble(spectrum.coefficients[1:], basis), degrees)

    @cached_property
    def size(self) -> int:
        """The number of outputs, m."""
        return self.predict(self.prior.quantiles([0.5])).shape[1]

    @property
    def error(self) -> SurrogateError | None:
        """The error on unseen runs, measured on first use. None if there are no runs to use."""
        return self.known_error or (self.trial.error if self.trial else None)

    @cached_property
    def trial(self) -> Trial | None:
        """The predictions behind `error`. None without training runs, as after loading."""
        return run_trial(self) if self.training else None

    @property
    def linear(self) -> bool:
        """Whether the outputs are an affine function of what the predictor gives."""
        return not self.reduction or self._linear is not None

    def outputs_of(self, learnt: Array) -> Ensemble:
        """The outputs that values (k, r) of the predictor stand for."""
        if self._linear:
            return Ensemble(learnt, *self._linear)
        return Ensemble(self.reduction.expand(learnt) if self.reduction else learnt)

    def state(self, registry: Registry | None = None) -> Tree:
        """Strings and arrays for `restore`. Local plugins need their registry."""
        options = {
            "surrogate": self.surrogate,
            "parameters": self.prior.marginals,
            "dependence": self.prior.dependence,
        }
        tables = describe(options, registry)
        for table in tables["parameters"].values():
            table.pop("logarithmic", None)
        tree: Tree = {"format": _FORMAT, "options": json.dumps(tables)}
        if self.error:
            tree["error"] = asdict(self.error)
        try:
            learnt = self.predictor.state()
            reduction = {"reduction": self.reduction.state()} if self.reduction else {}
        except NotImplementedError:
            learnt, reduction = None, {}
        if learnt is not None:
            return {**tree, "predictor": learnt, **reduction}
        if not self.training:
            raise InputError("a predictor with neither a state nor training runs cannot be saved")
        return {**tree, "training": dict(zip("xy", self.training, strict=True))}

    @classmethod
    def restore(cls, tree: Tree, registry: Registry | None = None) -> "FittedSurrogate":
        """Rebuild a surrogate from its `state`."""
        if tree.get("format") != _FORMAT:
            raise InputError(f"expected the format '{_FORMAT}', found {tree.get('format')!r}")
        origin = Origin(registry or Registry())
        options = json.loads(tree["options"])
        surrogate = validate(Surrogate, options["surrogate"], origin, "surrogate")  # type: ignore[type-abstract]
        marginals = {
            name: validate(Marginal, table, origin, f"parameter '{name}'")  # type: ignore[type-abstract]
            for name, table in options["parameters"].items()
        }
        prior = Prior(marginals, options["dependence"])
        error = SurrogateError(**tree["error"]) if "error" in tree else None
        if "training" in tree:
            return replace(cls.fit(surrogate, prior, **tree["training"]), known_error=error)
        reducer = surrogate.reducer if "reduction" in tree else None
        reduction = reducer.restore(tree["reduction"]) if reducer else None
        predictor = surrogate.restore(prior, tree["predictor"])
        return cls(surrogate, prior, predictor, reduction, known_error=error)

    def save(self, path: Path | str) -> None:
        """Write an HDF5 file for `load_surrogate`."""
        import h5py

        from calibrum.hdf5 import replacing, write_tree

        with replacing(Path(path)) as partial, h5py.File(partial, "w") as file:
            write_tree(file, self.state())

    def __repr__(self) -> str:
        learnt = "".join(f", {key}={value}" for key, value in self.predictor.details().items())
        return f"FittedSurrogate({type(self.surrogate).__name__}, outputs={self.size}{learnt})"

    def _own_variance(self, points: Array) -> Array | None:
        variance = self.predictor.variance(points) if self.linear else None
        return variance if variance is None or not self._linear else variance @ self._linear[0] ** 2

    @cached_property
    def _widening(self) -> Array:
        assert self.error
        probes = latin_hypercube(self.prior, _PROBES, np.random.default_rng(0))
        parts = map(self._own_variance, np.split(probes, 8))
        claimed = np.mean([part.mean(axis=0) for part in parts if part is not None], axis=0)
        with np.errstate(all="ignore"):
            return np.maximum(np.nan_to_num(self.error.learning / claimed, posinf=1), 1)

    @cached_property
    def _linear(self) -> tuple[Array, Array] | None:
        """The basis (r, m) and offset (m,) of a reduction that maps back linearly."""
        if not self.reduction:
            return None
        learnt = self.predictor.predict(self.prior.sample(4, np.random.default_rng(0)))
        step = np.abs(learnt).max() or 1.0
        offset = self.reduction.expand(np.zeros_like(learnt[:1]))[0]
        basis = (self.reduction.expand(step * np.eye(learnt.shape[1])) - offset) / step
        expected = self.reduction.expand(learnt)
        gap = np.abs(offset + learnt @ basis - expected).max()
        return (basis, offset) if gap <= 1e-11 * np.abs(expected).max() else None


def _check_shape(surrogate: Surrogate, predictor: object, x: Array, size: int) -> None:
    """A plugin's predictions of another shape would be broadcast in silence."""
    some = x[[0] * (3 if size == 2 else 2)]
    found = np.shape(predictor.predict(some)) if isinstance(predictor, Predictor) else predictor
    if found != (len(some), size):
        raise CalibrumError(
            f"{type(surrogate).__name__}.learn must return a Predictor whose `predict` gives shape "
            f"{(len(some), size)} for {len(some)} points, found {found!r:.80}"
        )


def load_surrogate(path: Path | str, plugins: Iterable[Path | str] = ()) -> FittedSurrogate:
    """Read a file that `FittedSurrogate.save` wrote. `plugins` are local plugin files it needs."""
    import h5py

    from calibrum.hdf5 import read_tree

    registry = Registry(map(Path, plugins))
    try:
        with h5py.File(path, "r") as file:
            return FittedSurrogate.restore(read_tree(file), registry)
    except (OSError, InputError) as error:
        raise InputError(f"{path} is not a surrogate that can be loaded: {error}") from None


def as_runs(prior: Prior, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Finite points (n, d) and outputs (n, m), or an `InputError` that says what is wrong."""
    points, values = _as_points(prior, x), np.atleast_1d(np.asarray(y, dtype=float))
    if len(values) != len(points) or len(points) < 2 or not values.size:
        raise InputError(
            f"expected one row of y for each of at least 2 points; x has shape {points.shape} "
            f"and y {values.shape}"
        )
    values = values.reshape(len(points), -1)
    for name, given in {"x": prior.to_scaled(points), "y": values}.items():
        if (bad := np.flatnonzero(~np.isfinite(given).all(axis=1))).size:
            cause = ", or not positive under a log prior" if name == "x" else ""
            raise InputError(
                f"{name} is NaN or infinite{cause} in {bad.size} of {len(points)} rows, first in "
                f"row {bad[0]}; leave failed runs out"
            )
    if (largest := max(values.max(), -values.min())) > _LARGEST_OUTPUT:
        raise InputError(
            f"y reaches {largest:.3g} in size, beyond the limit of {_LARGEST_OUTPUT:g}; if that "
            "stands for a missing value, leave it out, and otherwise change the units"
        )
    return points.copy(), values


def _as_points(prior: Prior, given: ArrayLike) -> Array:
    points = np.asarray(given, dtype=float)
    if points.ndim < 2:
        points = points.reshape((-1, 1) if prior.dimension == 1 else (1, -1))
    if points.ndim > 2 or points.shape[1] != prior.dimension:
        raise InputError(
            f"expected points of shape (n, {prior.dimension}), one column for each of "
            f"{', '.join(prior.names)}; found {np.shape(given)}"
        )
    return points
