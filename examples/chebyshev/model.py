"""A series of Chebyshev polynomials at the measured points: a linear model."""

from pathlib import Path

import numpy as np

x = np.loadtxt(Path(__file__).with_name("measurements.csv"), delimiter=",", skiprows=1, usecols=0)
polynomials = np.polynomial.chebyshev.chebvander(x, 29)


def forward(**q):
    return {"y": np.stack([q[f"q{k}"] for k in range(30)], axis=-1) @ polynomials.T}
