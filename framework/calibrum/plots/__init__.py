"""The report's plots. Each takes a `ResultFile` and returns a matplotlib figure.

They need no display and leave pyplot alone. One that does not apply raises `NothingToPlot`.
"""

from calibrum.plots.analyses import sensitivity, statistics
from calibrum.plots.approximations import rounds, spectra, surrogate
from calibrum.plots.campaign import failures, outputs, workers
from calibrum.plots.canvas import NothingToPlot
from calibrum.plots.data import discrepancy, fit, predictions
from calibrum.plots.posterior import corner, correlations, fields, marginals, traces

__all__ = [
    "NothingToPlot",
    "corner",
    "correlations",
    "discrepancy",
    "failures",
    "fields",
    "fit",
    "marginals",
    "outputs",
    "predictions",
    "rounds",
    "sensitivity",
    "spectra",
    "statistics",
    "surrogate",
    "traces",
    "workers",
]
