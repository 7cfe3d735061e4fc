"""The posterior from all the sensors, found with neither Calibrum nor scikit-fem.

It solves the same bilinear elements by Kronecker products, and weights draws about the MAP point.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import linalg, optimize, sparse, stats

CELLS = 36
SIGMA = 0.01


@cache
def block_matrices():
    """Each block's stiffness at the inner nodes, as the diagonals that `solveh_banded` takes."""
    step = sparse.eye(CELLS, CELLS - 1) - sparse.eye(CELLS, CELLS - 1, -1)
    thirds = [sparse.diags(1.0 * (3 * np.arange(CELLS) // CELLS == k)) for k in range(3)]
    stiff = [step.T @ third @ step for third in thirds]
    mass = [abs(step).T @ t @ abs(step) / 4 + s / 12 for t, s in zip(thirds, stiff, strict=True)]
    blocks = [
        sparse.kron(mass[row], stiff[column]) + sparse.kron(stiff[row], mass[column])
        for row, column in np.ndindex(3, 3)
    ]
    return np.array([[np.pad(b.diagonal(k), (0, k)) for k in range(CELLS + 1)] for b in blocks])


@cache
def hats(count):
    """The inner nodes' shape functions (count, 35) at the centres of `count` cells."""
    centres = CELLS * (np.arange(count) + 0.5) / count
    return (1 - np.abs(centres[:, None] - np.arange(1, CELLS))).clip(0)


def solve(conductivities, sensors=(200, 160)):
    matrix = np.tensordot(conductivities, block_matrices(), 1)
    u = linalg.solveh_banded(matrix, np.full(matrix.shape[1], CELLS**-2.0), lower=True)
    return (hats(sensors[1]) @ u.reshape(CELLS - 1, -1) @ hats(sensors[0]).T).ravel()


def posterior(measured, sensors=(200, 160), draws=3000):
    """The mean and sd of each conductivity, by importance sampling."""

    def residuals(logs):
        return np.r_[(solve(np.exp(logs), sensors) - measured) / SIGMA, logs]

    fit = optimize.least_squares(residuals, np.zeros(9))
    proposal = stats.multivariate_t(fit.x, np.linalg.inv(fit.jac.T @ fit.jac), df=20, seed=0)
    logs = proposal.rvs(draws)
    log_weights = np.array([-np.sum(residuals(z) ** 2) / 2 for z in logs]) - proposal.logpdf(logs)
    weights = np.exp(log_weights - log_weights.max())
    assert weights.sum() ** 2 / (weights**2).sum() > draws / 2, "too few effective draws"
    means = np.average(np.exp(logs), axis=0, weights=weights)
    sds = np.average((np.exp(logs) - means) ** 2, axis=0, weights=weights) ** 0.5
    return {f"k{i + 1}": {"mean": means[i], "sd": sds[i]} for i in range(9)}


if __name__ == "__main__":
    sensors = np.loadtxt(Path(__file__).with_name("sensors.txt"), skiprows=1)
    for name, found in posterior(sensors, draws=20_000).items():
        print(f"{name}  mean {found['mean']:.4f}  sd {found['sd']:.4f}")
