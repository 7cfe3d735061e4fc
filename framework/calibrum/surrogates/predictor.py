"""What a surrogate has learnt from its runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from calibrum.arrays import Array, Tree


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
