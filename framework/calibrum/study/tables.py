"""The tables of a study file."""

from pydantic import Field, NonNegativeInt

from calibrum.calibration.calibration import Calibration
from calibrum.loading.options import Options, StudyPath
from calibrum.models.model import Model
from calibrum.observations.observation import Observation
from calibrum.priors.marginal import Marginal
from calibrum.priors.prior import Dependence
from calibrum.propagation.analysis import Analysis
from calibrum.stages.stage import Stage
from calibrum.surrogates.design import Design
from calibrum.surrogates.surrogate import Surrogate
from calibrum.workers.settings import Settings


class LocalPlugins(Options):
    plugins: list[StudyPath] = Field(default=[])
    """Python files that offer plugins, for this study alone."""


class StudyTables(LocalPlugins):
    """The tables of a study file."""

    seed: NonNegativeInt = 0
    """Fixes every random choice, so that the same study gives the same answer."""
    parameters: dict[str, Marginal]
    """The prior of each parameter."""
    dependence: Dependence | None = None
    """Correlations and constraints between parameters."""
    model: Model
    """The solver."""
    observations: dict[str, Observation] = Field(default={})
    """Measurements to calibrate against."""
    calibration: Calibration | None = None
    """How to find the posterior: `adaptive` when a budget is given, else `direct`."""
    design: Design | None = None
    """The points at which to run the model, to propagate the prior."""
    surrogate: Surrogate | None = None
    """Fitted to the design's runs; the analyses then use it."""
    analyses: list[Analysis] = Field(default=[])
    """Statistics of the outputs."""
    stages: list[Stage] = Field(default=[])
    """Further steps, in order, after the calibration and the analyses."""
    campaign: Settings = Field(default_factory=Settings)
    """How runs are carried out. None of it changes the answer."""
