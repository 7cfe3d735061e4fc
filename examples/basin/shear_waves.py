"""The basin in two dimensions: a plane SH wave from below, by finite differences in Devito.

    rho (v_tt + 2 pi / Q v_t) = div(mu grad v)

for the velocity v out of the plane. This damping gives the quality factor Q at 1 Hz. The surface
and the sides are free of stress. The wave enters through a dashpot on the base, which also absorbs
what comes back down.
"""

import numpy as np
from devito import Eq, Function, Grid, Operator, TimeFunction, configuration

from calibrum import Series

SITES = np.linspace(-950.0, 950.0, 39)
SOIL_DENSITY, ROCK_DENSITY = 2000.0, 2600.0
DX, DZ, DT, STEPS = 25.0, 5.0, 0.002, 6000
X = np.arange(-1500.0, 1501.0, DX)
Z = np.arange(DZ / 2, 300.0, DZ)

configuration["log-level"] = "WARNING"


def build():
    """The operator and its fields. Compiling it takes far longer than one run."""
    grid = Grid(shape=(X.size, Z.size), dtype=np.float64)
    (x, z), t = grid.dimensions, grid.stepping_dim
    v = TimeFunction(name="v", grid=grid, time_order=2, space_order=1)
    mass, drag, right, below, base = (
        Function(name=name, grid=grid, space_order=1)
        for name in ("mass", "drag", "right", "below", "base")
    )
    time = grid.time_dim
    incident = Function(name="incident", dimensions=(time,), shape=(STEPS,), dtype=np.float64)
    surface = Function(name="surface", dimensions=(time, x), shape=(STEPS, X.size), space_order=0)
    force = (
        right[x, z] * (v[t, x + 1, z] - v)
        + right[x - 1, z] * (v[t, x - 1, z] - v)
        + below[x, z] * (v[t, x, z + 1] - v)
        + below[x, z - 1] * (v[t, x, z - 1] - v)
        + 2 * base * incident
    )
    update = (force + 2 * mass * v - (mass - drag) * v.backward) / (mass + drag)
    phase = np.pi * (DT * np.arange(STEPS) - 1.2)
    incident.data[:] = 2 * np.pi * phase * (2 * phase**2 - 3) * np.exp(-(phase**2))  # Ricker's rate
    return Operator([Eq(v.forward, update), Eq(surface[time, x], v[t, x, 0])])


def materials(x, z, top1, bottom1, top2, bottom2, bedrock, q_s, shift):
    """Density, shear modulus and density / Q at depths z, each a mean over a quarter metre."""
    depth = 20 + 180 * np.clip(1 - (x / 1000) ** 2, 0, None) + shift
    upper = np.clip((depth / 2 - z) * 4 + 0.5, 0, 1)
    soil = np.clip((depth - z) * 4 + 0.5, 0, 1)
    first = top1 + (bottom1 - top1) * 2 * z / depth
    second = top2 + (bottom2 - top2) * (2 * z / depth - 1)
    velocity = upper * first + (soil - upper) * second + (1 - soil) * bedrock
    density = soil * SOIL_DENSITY + (1 - soil) * ROCK_DENSITY
    return density, density * velocity**2, soil * density * q_s / velocity


def shake(state, **basin):
    """Peak ground velocity at each site, as a multiple of the incident wave's."""
    fields = {field.name: field.data for field in state.input}
    within = Z[:, None] + DZ * (np.arange(20) - 9.5) / 20
    density, _, loss = (a.mean(axis=2) for a in materials(X[:, None, None], within, **basin))
    across = materials(X[:-1, None, None] + DX / 2, within, **basin)[1].mean(axis=2)
    down = 1 / (1 / materials(X[:, None, None], within[:-1] + DZ / 2, **basin)[1]).mean(axis=2)
    fields["right"][:-1] = across / DX**2
    fields["below"][:, :-1] = down / DZ**2
    fields["base"][:, -1] = ROCK_DENSITY * basin["bedrock"] / DZ
    fields["mass"][:] = density / DT**2
    fields["drag"][:] = (2 * np.pi * loss + fields["base"]) / (2 * DT)
    state.apply(time_m=0, time_M=STEPS - 1)
    peak = np.abs(np.asarray(fields["surface"])).max(axis=0)
    return {"peak": Series(np.interp(SITES, X, peak), SITES)}
