"""The contract of a surrogate, a cheap stand-in for a model."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from numpy.typing import ArrayLike

from calibrum.arrays import Array, Tree
from calibrum.options import Plugin
from calibrum.prior import Prior

if TYPE_CHECKING:
    from calibrum.fitted import FittedSurrogate


class Predictor(ABC):
    """What a surrogate has learnt. Only `predict` is required."""

    @abstractmethod
    def predict(self, points: Array) -> Array:
        """Outputs (k, m) at points (k, d)."""

    def variance(self, points: Array) -> Array | None:
        """The predictive variance (k, m), if the method has one."""
        return None

    def held_out(self) -> Array | None:
        """Predictions (n, m) of each training run from the others, if they come cheaply.

        Without them the host cross-validates by fitting again.
        """
        return None

    def state(self) -> Tree | None:
        """The arrays from which `Surrogate.restore` rebuilds this predictor.

        Without them the host saves the training runs, and learns again on loading.
        """
        return None


class Surrogate(Plugin):
    """Learns outputs from runs. A plugin implements `learn`; users call `fit`."""

    role: ClassVar[str] = "surrogate"

    @abstractmethod
    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        """Learn finite outputs y (n, m) at points x (n, d). The same data give the same result."""

    def restore(self, prior: Prior, state: Tree) -> Predictor:
        """Rebuild a predictor from its `state`."""
        raise NotImplementedError(f"{type(self).__name__} saves a state but cannot restore it")

    def fit(self, prior: Prior, x: ArrayLike, y: ArrayLike) -> "FittedSurrogate":
        """Return a new fitted surrogate for points x (n, d) and outputs y (n, m)."""
        from calibrum.fitted import FittedSurrogate

        return FittedSurrogate.fit(self, prior, x, y)
