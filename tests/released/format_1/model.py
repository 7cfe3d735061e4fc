import numpy as np

import calibrum

TIMES = np.linspace(0, 1, 5)


def forward(a, b):
    return {"y": calibrum.Series(a + b * TIMES, TIMES), "z": a * b}
