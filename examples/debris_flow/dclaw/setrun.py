"""Write D-Claw's input files for the flume. Clawpack and D-Claw must be importable.

D-Claw works in Cartesian coordinates. Under gravity g cos(slope), a bed that falls at tan(slope)
pulls with g sin(slope). So x here runs along the flume and h is normal to it, as in the data.
"""

from pathlib import Path

import numpy as np
from clawpack.clawutil.data import ClawRunData

SLOPE = np.radians(31.0)
START, END, WIDTH, DX = -6.0, 70.0, 2.0, 0.5


def write_profile(name, x, z):
    """A raster of topotype 1 (x, y, z; north to south) that is uniform across the flume."""
    rows = [(xi, y, zi) for y in (WIDTH + 20, -20) for xi, zi in zip(x, z, strict=True)]
    np.savetxt(name, rows, fmt="%.10g")


ends = np.array([START - 10, END + 10])
write_profile("bed.xyz", ends, -np.tan(SLOPE) * ends)
x = np.linspace(-5.0, 0.0, 41)
write_profile("pile.xyz", x, np.interp(x, [-4.7, -4.18, -0.98, 0.0], [0.0, 0.83, 1.63, 0.0]))

run = ClawRunData("dclaw", 2)
settings = {
    run.clawdata: {
        "lower": [START, 0.0],
        "upper": [END, WIDTH],
        "num_cells": [round((END - START) / DX), 1],
        "num_eqn": 7,
        "num_aux": 10,
        "num_waves": 5,
        "limiter": ["mc"] * 5,
        "use_fwaves": True,
        "source_split": "godunov",
        "bc_lower": ["wall", "wall"],
        "bc_upper": ["extrap", "wall"],
        "tfinal": 20.0,
        "num_output_times": 1,
        "output_t0": False,
        "dt_initial": 1e-3,
        "dt_max": 0.02,
        "cfl_desired": 0.4,
        "cfl_max": 0.5,
        "steps_max": 100_000,
        "verbosity": 0,
    },
    run.amrdata: {
        "amr_levels_max": 1,
        "max1d": 2000,
        "aux_type": ["center", "center", "yleft"] + ["center"] * 7,
    },
    run.geo_data: {
        "gravity": float(9.81 * np.cos(SLOPE)),
        "coordinate_system": 1,
        "coriolis_forcing": False,
        "sea_level": -1000.0,
        "dry_tolerance": 1e-3,
        "friction_forcing": False,
    },
    run.dclaw_data: {
        "rho_s": 2700.0,
        "rho_f": 1100.0,
        "m0": 0.62,
        "m_crit": 0.64,
        "kref": 5e-9,
        "mu": 0.01,
        "phi": 40.7,
        "alpha_c": 0.03,
    },
    run.pinitdclaw_data: {"init_ptype": 0},
    run.topo_data: {"topofiles": [[1, "bed.xyz"]]},
    run.qinitdclaw_data: {"qinitfiles": [[1, 1, "pile.xyz"]]},
    run.gaugedata: {"gauges": [[at, float(at), WIDTH / 2, 0.0, 1e9] for at in (32, 66)]},
}
for group, values in settings.items():
    for name, value in values.items():
        setattr(group, name, value)
run.write()

# Clawpack writes absolute paths. Relative ones let this folder move.
for path in Path().glob("*.data"):
    path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))
