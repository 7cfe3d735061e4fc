"""Write the synthetic measurements.csv: a draw from the prior, plus noise of sd 0.03 to 0.3."""

from pathlib import Path

import numpy as np

import calibrum

rng = np.random.default_rng(1)
points = rng.uniform(-1, 1, (2000, 2)).round(4)
options = {"kernel": "squared-exponential", "length": 0.4, "sd": 0.301, "modes": 30}
field = calibrum.create("prior", "karhunen-loeve", points=points.tolist(), **options)
sd = 0.1 * 3 ** rng.uniform(-1, 1, 2000)
u = np.exp(field.value(rng.standard_normal((1, 30)))[0]) + sd * rng.standard_normal(2000)
file = Path(__file__).with_name("measurements.csv")
np.savetxt(file, np.column_stack([points, u, sd]), "%.4f", ",", header="x,y,u,sd", comments="")
