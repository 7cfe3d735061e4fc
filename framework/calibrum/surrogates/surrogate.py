"""The contract of a surrogate, a cheap stand-in for a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from calibrum.arrays import Array, Tree
from calibrum.loading.options import Plugin
from calibrum.observations.reducer import Reducer
from calibrum.priors.prior import Prior
from calibrum.surrogates.design import Design

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


@dataclass(frozen=True)
class Spectrum:
    """A predictor as a sum of p terms that are orthonormal under the prior, the constant first.

    The first row of coefficients is the mean, and the squares of the others sum to the variance.
    """

    coefficients: Array
    """Shape (p, m)."""
    degrees: Array | None = None
    """The degree (p, d) of each term in each input, if terms are products over the inputs."""
    terms: Callable[[Array], Array] | None = None
    """Points (k, d) to the values (k, p) of the terms."""
    family: str = ""
    """Tells apart the sets of terms of one surrogate, if equal degrees can mean different ones."""


class Predictor(ABC):
    """What a surrogate has learnt. Only `predict` is required."""

    @abstractmethod
    def predict(self, points: Array) -> Array:
        """Outputs (k, m) at points (k, d)."""

    def variance(self, points: Array) -> Array | None:
        """The predictive variance (k, m), if the method has one."""
        return None

    def spectrum(self) -> Spectrum | None:
        """The orthonormal expansion, from which moments and Sobol indices follow exactly."""
        return None

    def held_out(self) -> Array | None:
        """Predictions (n, m) of each training run from the others, if they come cheaply.

        A row is NaN for a run that cannot be left out. Without them the host cross-validates by
        fitting again.
        """
        return None

    def needs_refits(self) -> bool:
        """Whether `held_out` would flatter it, as when its settings were tuned to a few runs."""
        return False

    def run_weights(self) -> Array | None:
        """The share (n,) of the prior that each training run stands for, if they differ."""
        return None

    def details(self) -> Tree:
        """A few JSON values that say what was learnt, such as a degree."""
        return {}

    def state(self) -> Tree | None:
        """The arrays from which `Surrogate.restore` rebuilds this predictor.

        Without them the host saves the training runs, and learns again on loading.
        """
        return None


class Surrogate(Plugin):
    """Learns outputs from runs. A plugin implements `learn`; users call `fit`."""

    role: ClassVar[str] = "surrogate"
    reducible: ClassVar[bool] = True
    """Whether it can learn reduced outputs in place of the outputs themselves."""

    reducer: Reducer | None = None
    """Learn a field through a few numbers, as in `{ kind = "eof", variance = 0.999 }`."""
    max_error: PositiveFloat = 0.1
    """Analyses are unverified if the error on unseen runs exceeds this share of the sd."""

    @abstractmethod
    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        """Learn finite outputs y (n, m) at points x (n, d). The same data give the same result."""

    def check(self, prior: Prior, design: Design) -> None:
        """Raise `InputError`, before any run is made, if this design cannot be learnt from."""

    def restore(self, prior: Prior, state: Tree) -> Predictor:
        """Rebuild a predictor from its `state`."""
        raise NotImplementedError(f"{type(self).__name__} saves a state but cannot restore it")

    def fit(self, prior: Prior, x: ArrayLike, y: ArrayLike) -> "FittedSurrogate":
        """Return a new fitted surrogate for points x (n, d) and outputs y (n, m)."""
        from calibrum.surrogates.fitted import FittedSurrogate

        return FittedSurrogate.fit(self, prior, x, y)
