"""Move a population of points to a posterior. Samplers, calibrations and noise models share it."""
