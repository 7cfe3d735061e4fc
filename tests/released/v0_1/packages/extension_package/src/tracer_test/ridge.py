"""The surrogate. It has no `state`, so Calibrum saves its runs and never a pickle."""

from dataclasses import dataclass

from pydantic import PositiveFloat
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from calibrum import Array, Predictor, Prior, Surrogate


@dataclass(frozen=True)
class Regression(Predictor):
    prior: Prior
    regressor: TransformedTargetRegressor

    def predict(self, points: Array) -> Array:
        return self.regressor.predict(self.prior.to_scaled(points)).reshape(len(points), -1)


class Ridge(Surrogate):
    """scikit-learn's kernel ridge regression with a Gaussian kernel, on standardised outputs."""

    gamma: PositiveFloat = 0.2
    """The kernel is exp(-gamma d^2), with the distance d in the prior's standard deviations."""
    alpha: PositiveFloat = 1e-6
    """The strength of the regularisation."""

    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        ridge = KernelRidge(alpha=self.alpha, kernel="rbf", gamma=self.gamma)
        regressor = TransformedTargetRegressor(ridge, transformer=StandardScaler())
        return Regression(prior, regressor.fit(prior.to_scaled(x), y))
