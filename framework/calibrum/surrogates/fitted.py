"""A fitted surrogate: an approximation that knows its own error."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from calibrum.arrays import Array, Tree
from calibrum.errors import InputError
from calibrum.loading.registry import Registry
from calibrum.priors.prior import latin_hypercube
from calibrum.surrogates.approximation import Approximation
from calibrum.surrogates.cross_validation import HeldOutRuns, hold_out
from calibrum.surrogates.error import SurrogateError
from calibrum.surrogates.input_checks import as_points
from calibrum.surrogates.saving import from_state, to_state

_PROBES = 400
"""The predictive variance is averaged over this many points of the prior."""


@dataclass(frozen=True, eq=False, repr=False)
class FittedSurrogate(Approximation):
    """Predicts m outputs at points of `prior`. `Surrogate.fit` makes one.

    The constructor wraps a predictor that was made some other way. To be saved, that predictor
    needs a `state` that `surrogate.restore` accepts.
    """

    known_error: SurrogateError | None = None

    def variance(self, points: ArrayLike) -> Array | None:
        """The predictive variance (k, m), if the method has one. It includes truncation.

        It is widened if, on average over the prior, it falls short of the error on unseen runs.
        """
        variance = self._own_variance(as_points(self.prior, points))
        if variance is None or not self.error:
            return variance
        return variance * self._widening + np.nan_to_num(self.error.discarded, posinf=0)

    @property
    def error(self) -> SurrogateError | None:
        """The error on unseen runs, measured on first use. None if there are no runs to use."""
        return self.known_error or (self.trial.error if self.trial else None)

    @cached_property
    def trial(self) -> HeldOutRuns | None:
        """The predictions behind `error`. None without training runs, as after loading."""
        return hold_out(self) if self.training else None

    def state(self, registry: Registry | None = None) -> Tree:
        """Strings and arrays for `restore`. Local plugins need their registry."""
        return to_state(self, self.error, registry)

    @classmethod
    def restore(cls, tree: Tree, registry: Registry | None = None) -> "FittedSurrogate":
        """Rebuild a surrogate from its `state`."""
        fitted, error = from_state(cls, tree, registry)
        return replace(fitted, known_error=error)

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
