"""A stand-in for a real solver: a water level that falls with time."""

import numpy as np

TIMES = np.arange(8)


def forward(height, rate):
    """The levels (n, 8) of n runs."""
    return {"level": height[:, None] * np.exp(-rate[:, None] * TIMES)}
