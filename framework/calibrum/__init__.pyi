from . import plots as plots
from .arrays import (
    Array as Array,
    Outputs as Outputs,
    Series as Series,
    Tree as Tree,
    Values as Values,
)
from .calibration.calibration import Calibration as Calibration
from .errors import (
    BudgetSpent as BudgetSpent,
    CalibrumError as CalibrumError,
    InputError as InputError,
    RunFailed as RunFailed,
    suggest as suggest,
)
from .evaluation.checks import Check as Check, Limits as Limits
from .evaluation.evaluator import Evaluator as Evaluator
from .evaluation.region import Region as Region
from .evaluation.runs import Runs as Runs
from .hookspecs import (
    API_VERSION as API_VERSION,
    Registrations as Registrations,
    hookimpl as hookimpl,
)
from .interchange.csv_runs import export_points as export_points, import_runs as import_runs
from .journal.record import Record as Record
from .loading.description import describe as describe, digest as digest
from .loading.functions import (
    StudyFunction as StudyFunction,
    load_function as load_function,
    load_module as load_module,
)
from .loading.local_code import import_file as import_file
from .loading.options import (
    Options as Options,
    Plugin as Plugin,
    StudyPath as StudyPath,
    create as create,
    resolve_path as resolve_path,
)
from .loading.registry import Registry as Registry
from .models.executor import Executor as Executor
from .models.model import (
    LOG as LOG,
    Model as Model,
    OutputError as OutputError,
    RunContext as RunContext,
    RunEnded as RunEnded,
)
from .models.reader import Grid as Grid, Reader as Reader
from .models.variant import Variant as Variant
from .numerics.bands import band as band, thin as thin
from .numerics.batching import IN_CACHE as IN_CACHE, batches as batches
from .numerics.ensemble import (
    Ensemble as Ensemble,
    Expansion as Expansion,
    usual_spread as usual_spread,
    varies as varies,
)
from .numerics.interpolation import interpolate as interpolate
from .numerics.noise_root import NoiseRoot as NoiseRoot
from .observations.evaluator import ObservationEvaluator as ObservationEvaluator
from .observations.likelihood import Block as Block, Likelihood as Likelihood
from .observations.misfit import (
    Column as Column,
    Measurements as Measurements,
    Misfit as Misfit,
    Scale as Scale,
)
from .observations.noise import Noise as Noise
from .observations.reducer import (
    FeatureReducer as FeatureReducer,
    Features as Features,
    Reducer as Reducer,
    Reduction as Reduction,
    Snapshots as Snapshots,
)
from .posterior.calibrated import Calibrated as Calibrated
from .posterior.log_posterior import LogPosterior as LogPosterior
from .posterior.problem import Posterior as Posterior, Problem as Problem
from .posterior.sampler import (
    FEWEST_EFFECTIVE_DRAWS as FEWEST_EFFECTIVE_DRAWS,
    LARGEST_RHAT as LARGEST_RHAT,
    Chains as Chains,
    Draws as Draws,
    LogLikelihood as LogLikelihood,
    Sampler as Sampler,
)
from .priors.marginal import Marginal as Marginal
from .priors.prior import (
    Dependence as Dependence,
    Prior as Prior,
    latin_hypercube as latin_hypercube,
)
from .propagation.analysis import Analysis as Analysis, Statistics as Statistics
from .propagation.response import Response as Response, Source as Source
from .stages.findings import Findings as Findings
from .stages.stage import Stage as Stage, StageContext as StageContext
from .study.result import Result as Result, load as load
from .study.study import Study as Study
from .surrogates.design import Design as Design, Evaluate as Evaluate, Layout as Layout
from .surrogates.error import SurrogateError as SurrogateError
from .surrogates.fitted import FittedSurrogate as FittedSurrogate, load_surrogate as load_surrogate
from .surrogates.predictor import Predictor as Predictor, Spectrum as Spectrum
from .surrogates.surrogate import Surrogate as Surrogate
from .tables import (
    Table as Table,
    TableLayout as TableLayout,
    parse_number as parse_number,
    read_table as read_table,
    read_text as read_text,
)
from .workers.single_runs import try_once as try_once
from .workers.stopping import Stopped as Stopped
