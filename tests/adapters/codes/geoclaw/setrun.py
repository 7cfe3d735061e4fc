"""A GeoClaw case: a mound of water spreads along a rough channel, on two levels of refinement."""

import numpy as np
from clawpack.clawutil.data import ClawRunData

np.savetxt("bed.xyz", [(x, y, -0.5) for y in (120, -100) for x in (-100, 300)])
x = np.linspace(0, 40, 41)
np.savetxt("mound.xyz", [(xi, y, np.exp(-((xi / 15) ** 2))) for y in (120, -100) for xi in x])

run = ClawRunData("geoclaw", 2)
claw, amr, geo = run.clawdata, run.amrdata, run.geo_data
claw.lower, claw.upper, claw.num_cells = [0.0, 0.0], [200.0, 20.0], [40, 4]
claw.num_eqn, claw.num_aux, claw.num_waves = 3, 1, 3
claw.limiter, claw.use_fwaves, claw.source_split = ["mc"] * 3, True, "godunov"
claw.bc_lower, claw.bc_upper = ["wall", "wall"], ["extrap", "wall"]
claw.tfinal, claw.num_output_times, claw.output_t0 = 60.0, 1, False
claw.dt_initial, claw.cfl_desired, claw.verbosity = 0.1, 0.7, 0
amr.amr_levels_max, amr.aux_type, amr.flag2refine = 2, ["center"], True
amr.refinement_ratios_x = amr.refinement_ratios_y = amr.refinement_ratios_t = [2]
geo.gravity, geo.coordinate_system, geo.coriolis_forcing = 9.81, 1, False
geo.friction_forcing, geo.manning_coefficient = True, 0.03
run.refinement_data.wave_tolerance = 0.05
run.topo_data.topofiles = [[1, "bed.xyz"]]
run.qinit_data.qinit_type, run.qinit_data.qinitfiles = 4, [["mound.xyz"]]
run.gaugedata.gauges = [[1, 100.0, 10.0, 0.0, 1e9]]
run.write()
