"""Write the synthetic measurements.csv: a draw from the prior, plus correlated, unequal noise."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(1)
x = np.sort(rng.choice(np.arange(-9999, 10000), 500, replace=False)) / 10000
truth = np.polynomial.chebyshev.chebval(x, rng.standard_normal(30) / np.arange(1, 31))
sd = 0.1 * 10**x
correlation = np.exp(-np.abs(x[:, None] - x) / 0.02)
y = truth + sd * (np.linalg.cholesky(correlation) @ rng.standard_normal(500))
file = Path(__file__).with_name("measurements.csv")
np.savetxt(file, np.column_stack([x, y, sd]), "%.5f", ",", header="x,y,sd", comments="")
