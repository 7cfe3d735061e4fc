"""Plot the errors of the MAP point and its Hessian against the rank, for each kind of reducer.

    python rank_errors.py study.toml LARGEST_RANK RUNS

It takes any study with a vectorised model and known noise, and writes figure.png beside it.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import least_squares

import calibrum

REDUCERS = {
    "mutual information": {"kind": "mutual-information"},
    "Kullback-Leibler": {"kind": "kullback-leibler"},
    "expected Kullback-Leibler": {"kind": "expected-kullback-leibler"},
    "PCA of outputs": {"kind": "pca", "of": "outputs"},
    "PCA of observations": {"kind": "pca", "of": "observations"},
}


def errors(study, ranks, runs):
    """By reducer, the relative errors (ranks, 2) of the MAP and of its Gauss-Newton Hessian."""
    prior, likelihood = study.prior, study.comparison.likelihood
    noise, identity = likelihood.stack.root({}), np.eye(prior.dimension)

    def predict(scores):
        values = prior.values(prior.from_normal(scores))
        return study.comparison.predict(study.model.run_batch(values))

    def laplace(reduce, start):
        data = reduce(likelihood.observed)

        def jacobian(z):
            slopes = (predict(z + 1e-4 * identity) - predict(z - 1e-4 * identity)) / 2e-4
            return np.vstack([reduce(slopes).T, identity])

        fit = least_squares(
            lambda z: np.r_[reduce(predict(z[None])[0]) - data, z],
            start,
            jacobian,
            method="lm",
            xtol=1e-13,
        )
        return fit.x, fit.jac.T @ fit.jac

    exact = laplace(noise.solve, np.zeros(prior.dimension))
    scores = np.random.default_rng(0).standard_normal((runs, prior.dimension))
    snapshots = calibrum.Snapshots(
        predict(scores), prior.from_normal(scores), None, prior, likelihood.observed, noise
    )

    def compare(options, rank):
        table = dict(options, rank=int(rank))
        reduction = calibrum.create("reducer", table.pop("kind"), **table).fit(snapshots)
        matrix = reduction.weights(likelihood.observed)
        found = laplace(lambda y: y @ matrix, exact[0])
        return [
            np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(found, exact, strict=True)
        ]

    return {name: np.array([compare(o, rank) for rank in ranks]) for name, o in REDUCERS.items()}


if __name__ == "__main__":
    file, largest, runs = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    ranks = np.unique(np.linspace(0, largest, 16).round().clip(1))
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    found = errors(calibrum.Study.from_file(file), ranks, runs)
    for column, (axis, title) in enumerate(zip(axes, ("MAP point", "Hessian"), strict=True)):
        for (name, values), style in zip(
            found.items(), ("o-", "s-", "x:", "v--", "^--"), strict=True
        ):
            axis.semilogy(ranks, values[:, column].clip(1e-5), style, markersize=4, label=name)
        axis.set(xlabel="rank", ylabel="relative error (shown down to 1e-5)", title=title)
    axes[0].legend()
    figure.savefig(file.with_name("figure.png"), dpi=90)
