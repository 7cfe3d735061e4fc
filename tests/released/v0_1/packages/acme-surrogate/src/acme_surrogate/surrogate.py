"""A surrogate: its options never change, and `learn` returns a new predictor.

Calibrum measures the error on unseen runs, and saves the surrogate with the results.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat

from calibrum import Array, Predictor, Prior, Surrogate


@dataclass(frozen=True)
class QuadraticPredictor(Predictor):
    prior: Prior
    mean: Array
    coefficients: Array

    def predict(self, points: Array) -> Array:
        return self.mean + _terms(self.prior, points) @ self.coefficients


class Quadratic(Surrogate):
    """A quadratic response surface, fitted by least squares."""

    ridge: NonNegativeFloat = 1e-8
    """The penalty on squared coefficients."""

    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        terms, mean = _terms(prior, x), y.mean(axis=0)
        gram = terms.T @ terms + self.ridge * np.eye(terms.shape[1])
        return QuadraticPredictor(prior, mean, np.linalg.solve(gram, terms.T @ (y - mean)))


def _terms(prior: Prior, points: Array) -> Array:
    """The constant, each input and each product of two, in coordinates of a spread near 1."""
    factors = np.column_stack([np.ones(len(points)), prior.to_scaled(points)])
    first, second = np.triu_indices(factors.shape[1])
    return factors[:, first] * factors[:, second]
