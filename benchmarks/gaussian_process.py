"""The Gaussian process beside scikit-learn's: python benchmarks/gaussian_process.py

scikit-learn has a Matern 5/2 kernel with a length for each input, and one start. Times are CPU
seconds on one thread. An error is the root mean square on fresh points, over the output's sd.
"""

import warnings

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from threadpoolctl import threadpool_limits

import calibrum
import forward_functions as functions
from forward_functions import relative_error, timed, unit_cube

CASES = [
    (functions.borehole, 8, 500),
    (functions.piston, 7, 500),
    (functions.wing_weight, 10, 300),
    (functions.g_function, 5, 300),
]


def compare(function, dimension, runs):
    rng = np.random.default_rng(1)
    x, fresh = rng.random((runs, dimension)), rng.random((10_000, dimension))
    y, truth = function(x), function(fresh)
    prior, surrogate = unit_cube(dimension), calibrum.create("surrogate", "gp")
    ours, seconds = timed(lambda: surrogate.fit(prior, x, y), 2)
    kernel = ConstantKernel() * Matern(np.ones(dimension), nu=2.5)
    regressor = GaussianProcessRegressor(kernel, normalize_y=True)
    peer, peer_seconds = timed(lambda: regressor.fit(x, y))
    errors = [relative_error(model.predict(fresh), truth) for model in (ours, peer)]
    print(
        f"| {function.__name__}, {dimension}-D, {runs} runs "
        f"| {seconds:.2f} / {peer_seconds:.1f} ({peer_seconds / seconds:.1f}x) "
        f"| {errors[0]:.1e} / {errors[1]:.1e} |",
        flush=True,
    )


if __name__ == "__main__":
    print(f"Calibrum / scikit-learn {sklearn.__version__}\n")
    print("| Case | Fit, s | Error |\n|---|---|---|")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case in CASES:
            compare(*case)
