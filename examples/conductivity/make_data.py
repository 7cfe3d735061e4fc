"""Write the synthetic sensors.txt: the solution for known conductivities, plus noise."""

from pathlib import Path

import numpy as np
from solver import solve

TRUTH = [0.6, 1.9, 1.1, 2.8, 0.4, 0.8, 1.4, 0.7, 3.5]

u = solve(TRUTH)
u += 0.01 * np.random.default_rng(1).standard_normal(len(u))
np.savetxt(Path(__file__).with_name("sensors.txt"), u, "%.4f", header="u", comments="")
