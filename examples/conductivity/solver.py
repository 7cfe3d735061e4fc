"""Solve -div(k grad u) = 1 on the unit square, with u = 0 on its edge, by finite elements.

    python solver.py input.txt

The input holds nine conductivities, for 3 x 3 blocks taken row by row from the corner (0, 0).
u.txt gets the solution at 200 x 160 sensors, in the same order: x = (i + 0.5) / 200 runs fastest.
"""

import sys
from functools import cache

import numpy as np
import skfem
from scipy.interpolate import make_interp_spline
from skfem.helpers import dot, grad
from skfem.models.poisson import unit_load

NODES = np.linspace(0, 1, 37)
SENSORS = (200, 160)


@skfem.BilinearForm
def diffusion(u, v, w):
    return w["k"] * dot(grad(u), grad(v))


@cache
def elements():
    return skfem.Basis(skfem.MeshQuad.init_tensor(NODES, NODES), skfem.ElementQuad1())


def solve(conductivities, sensors=SENSORS):
    """The solution at the centres of a grid of cells, as one vector."""
    basis = elements()
    column, row = (3 * np.asarray(basis.global_coordinates())).astype(int)
    matrix = diffusion.assemble(basis, k=np.asarray(conductivities)[3 * row + column])
    u = skfem.solve(*skfem.condense(matrix, unit_load.assemble(basis), D=basis.get_dofs()))
    u = u[np.lexsort(basis.mesh.p)].reshape(len(NODES), -1)
    for axis, count in zip((1, 0), sensors, strict=True):
        u = make_interp_spline(NODES, u, k=1, axis=axis)((np.arange(count) + 0.5) / count)
    return u.ravel()


if __name__ == "__main__":
    np.savetxt("u.txt", solve(np.loadtxt(sys.argv[1]).ravel()), "%.9e")
