"""Learn a solver's outputs where the posterior lies, and decide when that is good enough."""
