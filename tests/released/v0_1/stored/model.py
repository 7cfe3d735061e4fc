import os

import numpy as np

import calibrum

TIMES = np.linspace(0, 3.5, 8)


def decay(start, rate):
    with open(os.environ["SOLVER_CALLS"], "a") as calls:
        print(start, rate, file=calls)
    return {"level": calibrum.Series(start * np.exp(-rate * TIMES), TIMES)}


def fragile(start, rate):
    outputs = decay(start, rate)
    if start > 3.25:
        raise calibrum.RunFailed("the tank overflows")
    return outputs
