"""The contract of a surrogate, a cheap stand-in for a model."""

from abc import abstractmethod
from typing import ClassVar

from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from calibrum.arrays import Array, Tree
from calibrum.evaluation.checks import Limits
from calibrum.loading.options import Plugin
from calibrum.observations.reducer import Reducer
from calibrum.priors.prior import Prior
from calibrum.surrogates.design import Design
from calibrum.surrogates.fitted import FittedSurrogate
from calibrum.surrogates.predictor import Predictor


class Surrogate(Plugin):
    """Learns outputs from runs. A plugin implements `learn`; users call `fit`."""

    role: ClassVar[str] = "surrogate"
    reducible: ClassVar[bool] = True
    """Whether it can learn reduced outputs in place of the outputs themselves."""

    reducer: Reducer | None = None
    """Learn a field through a few numbers, as in `{ kind = "eof", variance = 0.999 }`."""
    max_error: PositiveFloat = Limits.SURROGATE
    """Analyses are unverified if the error on unseen runs exceeds this share of the sd."""

    @abstractmethod
    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        """Learn finite outputs y (n, m) at points x (n, d). The same data give the same result."""

    def check(self, prior: Prior, design: Design) -> None:
        """Raise `InputError`, before any run is made, if this design cannot be learnt from."""

    def restore(self, prior: Prior, state: Tree) -> Predictor:
        """Rebuild a predictor from its `state`."""
        raise NotImplementedError(f"{type(self).__name__} saves a state but cannot restore it")

    def fit(self, prior: Prior, x: ArrayLike, y: ArrayLike) -> FittedSurrogate:
        """Return a new fitted surrogate for points x (n, d) and outputs y (n, m)."""
        return FittedSurrogate.fit(self, prior, x, y)
