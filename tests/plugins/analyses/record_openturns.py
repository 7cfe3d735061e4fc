"""Write openturns.json, the answers of OpenTURNS on a small data set. Needs `openturns`."""

import json
from pathlib import Path

import numpy as np
import openturns as ot

rng = np.random.default_rng(0)
x = np.c_[rng.uniform(-1, 2, 60), rng.normal(1, 0.5, 60), rng.gamma(3, 1, 60)].round(5)
y = (np.sin(2 * x[:, 0]) + x[:, 0] * x[:, 1] + 0.1 * np.sqrt(x[:, 2])).round(5)
inputs, outputs = ot.Sample(x), ot.Sample(y[:, None])

marginals = [ot.Uniform(-1, 2), ot.Normal(1, 0.5), ot.Gamma(3, 1)]
basis = ot.OrthogonalProductPolynomialFactory(marginals)
algorithm = ot.FunctionalChaosAlgorithm(
    inputs,
    outputs,
    ot.JointDistribution(marginals),
    ot.FixedStrategy(basis, 20),
    ot.LeastSquaresStrategy(),
)
algorithm.run()
moments = ot.FunctionalChaosRandomVector(algorithm.getResult())
sobol = ot.FunctionalChaosSobolIndices(algorithm.getResult())

kernels = [ot.SquaredExponential([column.std(ddof=1)]) for column in [*x.T, y]]
hsic = ot.HSICEstimatorGlobalSensitivity(kernels, inputs, outputs, ot.HSICVStat())

record = {
    "version": ot.__version__,
    "x": x.tolist(),
    "y": y.tolist(),
    "mean": moments.getMean()[0],
    "variance": moments.getCovariance()[0, 0],
    "first": [sobol.getSobolIndex(i) for i in range(3)],
    "total": [sobol.getSobolTotalIndex(i) for i in range(3)],
    "hsic": list(hsic.getR2HSICIndices()),
    "p_values": list(hsic.getPValuesAsymptotic()),
}
Path(__file__).with_name("openturns.json").write_text(json.dumps(record) + "\n")
