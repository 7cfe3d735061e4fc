"""Sparse polynomial chaos beside OpenTURNS: python benchmarks/chaos.py [case ...]

Needs `pip install openturns`. Times are CPU seconds on one thread. An error is the root mean
square on 100,000 fresh points, over the output's standard deviation.
"""

import sys

import numpy as np
import openturns as ot
from threadpoolctl import threadpool_limits

import calibrum
import forward_functions as functions
from forward_functions import relative_error, timed, unit_cube

# The function, its inputs, the runs and the degree.
CASES = {
    "borehole": (functions.borehole, 8, 500, 5),
    "piston": (functions.piston, 7, 500, 5),
    "wing-weight": (functions.wing_weight, 10, 500, 4),
    "circuit": (functions.circuit, 6, 500, 6),
    "diffusion": (functions.diffusion, 15, 1000, 3),
}


def fit_openturns(x, y, degree):
    ot.ResourceMap.SetAsString("LeastSquaresMetaModelSelection-DecompositionMethod", "Cholesky")
    marginals = [ot.Uniform(0, 1)] * x.shape[1]
    basis = ot.OrthogonalProductPolynomialFactory(marginals)
    size = basis.getEnumerateFunction().getBasisSizeFromTotalDegree(degree)
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
    algorithm = ot.FunctionalChaosAlgorithm(
        ot.Sample(x),
        ot.Sample(y),
        ot.JointDistribution(marginals),
        ot.FixedStrategy(basis, size),
        ot.LeastSquaresStrategy(selection),
    )
    algorithm.run()
    return algorithm.getResult().getMetaModel()


def compare(name, function, dimension, runs, degree):
    rng = np.random.default_rng(1)
    x, fresh = rng.random((runs, dimension)), rng.random((100_000, dimension))
    y = function(x).reshape(runs, -1)
    # OpenTURNS fits one output at a time, so it is given only the middle one.
    middle = y.shape[1] // 2
    truth = function(fresh).reshape(len(fresh), -1)[:, middle]
    prior = unit_cube(dimension)

    def error(predicted):
        return relative_error(predicted, truth)

    chaos = calibrum.create("surrogate", "pce", degree=degree)
    ours, fit = timed(lambda: chaos.fit(prior, x, y), 3)
    predicted, predict = timed(lambda: ours.predict(fresh), 3)
    automatic = calibrum.create("surrogate", "pce").fit(prior, x, y)
    peer, peer_fit = timed(lambda: fit_openturns(x, y[:, [middle]], degree))
    sample = ot.Sample(fresh)
    peer_predicted, peer_predict = timed(lambda: peer(sample))
    print(
        f"| {name}, {dimension}-D, {runs} runs, degree {degree}, {y.shape[1]} output(s) "
        f"| {fit:.3f} / {peer_fit:.1f} ({peer_fit / fit:.0f}x) "
        f"| {predict:.3f} / {peer_predict:.1f} ({peer_predict / predict:.0f}x) "
        f"| {error(predicted[:, middle]):.1e} / {error(np.ravel(peer_predicted)):.1e} "
        f"| {error(automatic.predict(fresh)[:, middle]):.1e} |",
        flush=True,
    )


if __name__ == "__main__":
    ot.TBB.SetThreadsNumber(1)
    print(f"Calibrum / OpenTURNS {ot.__version__}\n")
    print("| Case | Fit, s | 100,000 predictions, s | Error | Our error with no `degree` |")
    print("|---|---|---|---|---|")
    with threadpool_limits(1):
        for case in sys.argv[1:] or CASES:
            compare(case, *CASES[case])
