"""Posteriors with known moments, each hard for a sampler in its own way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from calibrum import Prior


@dataclass(frozen=True)
class Case:
    prior: Prior
    log_likelihood: Callable
    mean: np.ndarray
    sd: np.ndarray
    log_evidence: float | None = None

    def errors(self, draws):
        """The worst error of a mean, in sds, and the worst relative error of an sd."""
        return (
            np.abs((draws.mean(axis=0) - self.mean) / self.sd).max(),
            np.abs(draws.std(axis=0) / self.sd - 1).max(),
        )


def box(dimension, half_width):
    table = {"prior": "uniform", "low": -half_width, "high": half_width}
    return Prior({f"x{i}": table for i in range(dimension)})


def linear(dimension, noise, rows=None):
    """A linear model under a standard normal prior."""
    rng = np.random.default_rng(dimension)
    rows = rows or dimension + 5
    matrix = rng.standard_normal((rows, dimension)) / (1 + np.arange(dimension))
    data = matrix @ rng.standard_normal(dimension) + noise * rng.standard_normal(rows)
    covariance = np.linalg.inv(matrix.T @ matrix / noise**2 + np.eye(dimension))
    constant = rows * np.log(noise * np.sqrt(2 * np.pi))
    marginal = stats.Covariance.from_cholesky(
        np.linalg.cholesky(matrix @ matrix.T + noise**2 * np.eye(rows))
    )
    return Case(
        Prior({f"x{i}": {"prior": "normal", "mean": 0, "sd": 1} for i in range(dimension)}),
        lambda x: -0.5 * ((x @ matrix.T - data) ** 2).sum(axis=1) / noise**2 - constant,
        covariance @ matrix.T @ data / noise**2,
        np.sqrt(np.diag(covariance)),
        stats.multivariate_normal(cov=marginal).logpdf(data),
    )


QUARTIC_X = (np.arange(30) + 0.5) / 30
QUARTIC_Y = np.random.default_rng(0).normal(np.polyval([-3.2, -3.3, 7.5, -2, 10], QUARTIC_X), 0.1)


def polynomial(degree):
    """Regression with Jeffreys' prior on the variance: Student-t and inverse-gamma marginals."""
    matrix, y = np.vander(QUARTIC_X, degree + 1, increasing=True), QUARTIC_Y
    fit, (rss,), *_ = np.linalg.lstsq(matrix, y)
    freedom = 30 - degree - 1
    variance = stats.invgamma(freedom / 2, scale=rss / 2)
    marginals = {f"q{k}": stats.uniform(-200, 400) for k in range(degree + 1)}

    def log_likelihood(p):
        misfit = ((p[:, :-1] @ matrix.T - y) ** 2).sum(axis=1)
        return -15 * np.log(2 * np.pi * p[:, -1]) - misfit / (2 * p[:, -1])

    spreads = np.sqrt(variance.mean() * np.diag(np.linalg.inv(matrix.T @ matrix)))
    return Case(
        Prior({**marginals, "variance": stats.loguniform(1e-8, 1e6)}),
        log_likelihood,
        np.append(fit, variance.mean()),
        np.append(spreads, variance.std()),
    )


def banana(dimension=8, bend=0.1, pairs=1):
    """The twisted normal of Haario, Saksman and Tamminen (1999), in one or more pairs of axes."""
    long, bent = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)

    def log_likelihood(x):
        white = x.copy()
        white[:, bent] += bend * (x[:, long] ** 2 - 100)
        white[:, long] /= 10
        return -0.5 * (white**2).sum(axis=1)

    sd = np.ones(dimension)
    sd[long], sd[bent] = 10, np.sqrt(1 + 2 * (100 * bend) ** 2)
    evidence = dimension * np.log(np.sqrt(2 * np.pi) / 600) + pairs * np.log(10)
    return Case(box(dimension, 300), log_likelihood, np.zeros(dimension), sd, evidence)


def modes(centres, widths, masses):
    """Separate round peaks in the box from -10 to 10."""
    centres, widths, masses = (np.array(given, float) for given in (centres, widths, masses))
    dimension = centres.shape[1]
    heights = np.log(masses) - dimension * np.log(widths * np.sqrt(2 * np.pi))

    def log_likelihood(x):
        distances = ((x[:, None] - centres) ** 2).sum(axis=2) / widths**2
        return np.logaddexp.reduce(heights - distances / 2, axis=1)

    mean = masses @ centres
    sd = np.sqrt(masses @ ((centres - mean) ** 2 + widths[:, None] ** 2))
    return Case(box(dimension, 10), log_likelihood, mean, sd, -dimension * np.log(20))


def steep_and_gentle(dimension=6, ratio=4.0):
    """Two modes of equal mass, each with half of the prior as its basin.

    One is `ratio` times narrower on every axis, so tempering all but empties it on the way.
    """
    centre = np.eye(dimension)[0] * 5

    def log_likelihood(x):
        steep = x[:, 0] > 0
        width = np.where(steep, 0.1 / ratio, 0.1)
        offsets = x - np.where(steep[:, None], centre, -centre)
        return -0.5 * (offsets**2).sum(axis=1) / width**2 - dimension * np.log(width)

    sd = np.sqrt(centre**2 + (0.1**2 + (0.1 / ratio) ** 2) / 2)
    evidence = np.log(2) + dimension * np.log(np.sqrt(2 * np.pi) / 20)
    return Case(box(dimension, 10), log_likelihood, np.zeros(dimension), sd, evidence)


def barely_informed(dimension=30):
    """Uniform inputs. The data press the first against a bound and say little of the others."""
    centre, width = np.full(dimension, 0.5), np.full(dimension, 2.0)
    centre[0], width[0] = 1.002, 0.001
    exact = stats.truncnorm((-1 - centre) / width, (1 - centre) / width, centre, width)
    return Case(
        box(dimension, 1),
        lambda x: -0.5 * (((x - centre) / width) ** 2).sum(axis=1),
        exact.mean(),
        exact.std(),
    )


def funnel(dimension=6):
    """Neal's funnel: the first coordinate is the log variance of the others."""

    def log_likelihood(x):
        v = x[:, 0]
        rest = (x[:, 1:] ** 2).sum(axis=1) * np.exp(-v) + (dimension - 1) * v
        return -0.5 * (v**2 / 1.5**2 + rest)

    sd = np.append(1.5, np.full(dimension - 1, np.exp(1.5**2 / 4)))
    return Case(box(dimension, 100), log_likelihood, np.zeros(dimension), sd)


def heavy_tails(dimension=5, freedom=5):
    """Independent Student-t coordinates, in a box a thousand times wider."""
    return Case(
        box(dimension, 1000),
        lambda x: -(freedom + 1) / 2 * np.log1p(x**2 / freedom).sum(axis=1),
        np.zeros(dimension),
        np.full(dimension, np.sqrt(freedom / (freedom - 2))),
    )


def ring(width=0.01):
    """A thin circle of radius 5."""
    return Case(
        box(2, 10),
        lambda x: -0.5 * ((np.hypot(*x.T) - 5) / width) ** 2,
        np.zeros(2),
        np.full(2, 5 / np.sqrt(2)),
        np.log(10 * np.pi * width * np.sqrt(2 * np.pi) / 400),
    )


def ridge(width=1e-4):
    """Only the sum of two uniform inputs is measured: a thin line from bound to bound."""
    return Case(
        box(2, 1),
        lambda x: -0.5 * ((x.sum(axis=1) - 0.5) / width) ** 2,
        np.full(2, 0.25),
        np.full(2, 1.5 / np.sqrt(12)),
        np.log(1.5 * width * np.sqrt(2 * np.pi) / 4),
    )
