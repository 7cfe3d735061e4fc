"""Steady flow across three layers: -(k h')' = recharge on (0, 1), with h = 0 at both ends."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from calibrum import Series

CELLS = 60
NODES = np.arange(1, CELLS) / CELLS
GRADIENT = CELLS * sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(CELLS, CELLS - 1))
LAYER_OF_CELL = 3 * np.arange(CELLS) // CELLS
STIFFNESS = {
    f"k{layer + 1}": GRADIENT.T @ sparse.diags_array(1.0 * (layer == LAYER_OF_CELL)) @ GRADIENT
    for layer in range(3)
}


def solve(recharge, **conductivities):
    matrix = sum(k * STIFFNESS[name] for name, k in conductivities.items())
    return {"head": Series(spsolve(matrix.tocsc(), np.full(len(NODES), recharge)), along=NODES)}


def system():
    return {
        "matrix": sparse.csr_array((len(NODES), len(NODES))),
        "matrix_terms": STIFFNESS,
        "rhs": np.zeros(len(NODES)),
        "rhs_terms": {"recharge": np.ones(len(NODES))},
    }
