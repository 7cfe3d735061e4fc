"""Small solvers for the built-in plugins that need a file of code."""

import numpy as np


def double(x):
    return {"y": 2 * x}


def system():
    """(1 + k) u = 1."""
    return {"matrix": np.eye(1), "rhs": np.ones(1), "matrix_terms": {"k": np.eye(1)}}


def operator():
    from devito import Eq, Grid, Operator, TimeFunction

    u = TimeFunction(name="u", grid=Grid((2,)))
    return {"u": u, "double": Operator(Eq(u.forward, 2 * u), opt="noop")}


def step(state, x):
    """It adds to the field, so it is right only if the field was cleared after the last run."""
    state["u"].data[0] += x
    state["double"].apply(time_M=0)
    return {"y": state["u"].data[1, 0]}
