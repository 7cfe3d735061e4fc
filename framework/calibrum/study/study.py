"""A study: parameters, a model, and what to learn about them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from calibrum.calibration.calibration import Calibration
from calibrum.errors import InputError
from calibrum.loading.options import Options, Origin, StudyPath, validate
from calibrum.loading.registry import Registry
from calibrum.models.model import Model
from calibrum.observations.comparison import Comparison
from calibrum.observations.observation import Observation
from calibrum.priors.marginal import Marginal
from calibrum.priors.prior import Dependence, Prior
from calibrum.propagation.analysis import Analysis
from calibrum.propagation.stage import check_propagation
from calibrum.results.file import Result
from calibrum.surrogates.design import Design
from calibrum.surrogates.surrogate import Surrogate
from calibrum.workers.mpi import under_launcher
from calibrum.workers.settings import Settings

_AXES_OF_RESULTS = ("chain", "draw", "run")


class _LocalPlugins(Options):
    plugins: list[StudyPath] = Field(default=[])
    """Python files that offer plugins, for this study alone."""


class StudyTables(_LocalPlugins):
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
    campaign: Settings = Field(default_factory=Settings)
    """How runs are carried out. None of it changes the answer."""


class Study:
    """A checked study. Building one costs no solver time, and finds every error that it can.

    The keyword arguments are the tables of a study file. Wherever a table picks a plugin, a
    plugin object will do. `parameters` may also be a `Prior` or hold frozen scipy distributions,
    and `model` may be a function.
    """

    text: str | None = None
    """The study file as it was read."""

    def __init__(self, **tables: Any) -> None:
        self._read(tables, None)

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a study file. Its paths are relative to it."""
        file = Path(path)
        try:
            text = file.read_text(encoding="utf-8-sig")
            tables = tomllib.loads(text)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file} is not valid TOML: {error}") from None
        study = cls.__new__(cls)
        study.text = text
        try:
            study._read(tables, file.absolute())
        except InputError as error:
            raise InputError(f"{file}: {error}".replace("\n", "\n  ")) from None
        return study

    def run(
        self,
        out: str | Path | None = None,
        *,
        progress: bool = True,
        report: bool = True,
        **settings: Any,
    ) -> Result:
        """Run the study, or resume it if `out` holds earlier runs.

        `settings` override the `[campaign]` table: `workers=4`, `executor=...`. Under `mpiexec`
        every rank makes this call and gets the result. `report=False` leaves report.html out.
        """
        from calibrum.study.pipeline import run_study

        if self.comparison is None and self.design is None:
            raise InputError(
                f"{self.file or 'the study'} asks for nothing: add [observations.<name>] to "
                "calibrate, or [design] to propagate the prior"
            )
        chosen = {name: value for name, value in self.tables.campaign if value is not None}
        chosen |= {name: value for name, value in settings.items() if value is not None}
        campaign = validate(Settings, chosen, self.origin)
        folder = Path(out).absolute() if out else self.out
        return run_study(self, folder, campaign, progress, report)

    @property
    def out(self) -> Path | None:
        """The default output folder, `<study name>.out`.

        A function given in Python, with no study file, gets none: only its result is kept. Under
        `mpiexec` it gets one too, since that is where every rank finds the result.
        """
        if self.file:
            return self.file.with_suffix(".out")
        passing = callable(getattr(self.model, "function", None)) and not under_launcher()
        return None if passing else self.folder / "study.out"

    def _read(self, given: Mapping[str, Any], file: Path | None) -> None:
        self.file = file
        self.folder = file.parent if file else Path.cwd()
        given = dict(given)
        if isinstance(prior := given.get("parameters"), Prior):
            given = {"dependence": prior.dependence, **given, "parameters": prior.marginals}
        named = {key: value for key, value in given.items() if key.lower() == "plugins"}
        local = validate(_LocalPlugins, named, Origin(folder=self.folder)).plugins
        self.origin = Origin(Registry(local), self.folder)
        self.tables = tables = validate(StudyTables, given, self.origin)
        self.model, self.design = tables.model, tables.design
        self.prior = Prior(tables.parameters, tables.dependence)
        """The prior of every parameter."""
        together = tables.calibration.reducer if tables.calibration else None
        self.comparison = (
            Comparison(tables.observations, self.prior, together) if tables.observations else None
        )
        noise = self.comparison.likelihood.parameters if self.comparison else ()
        self.inputs = self.prior.subset(self.prior.marginals.keys() - noise)
        """The prior of the parameters that the model receives."""
        self.calibration = tables.calibration
        if self.comparison and self.calibration is None:
            self.calibration = validate(Calibration, {}, self.origin)  # type: ignore[type-abstract]
        self._check()

    def _check(self) -> None:
        for name in self.prior.marginals:
            if not name.isidentifier() or name in _AXES_OF_RESULTS:
                raise InputError(
                    f"parameters: '{name}' cannot be a name; use letters, digits and _, start with "
                    f"a letter, and avoid {', '.join(_AXES_OF_RESULTS)}"
                )
        if not self.inputs.dimension:
            raise InputError("parameters: the model has no uncertain parameter")
        if self.calibration and not self.comparison:
            raise InputError("[calibration] needs measurements: add an [observations.<name>] table")
        if self.calibration and self.comparison:
            self.comparison.check_reducers(self.calibration, self.inputs.dimension)
        point = self.prior.sample(1, np.random.default_rng(0))
        values = self.prior.values(point)
        self.model.check({name: values[name].shape[1:] for name in self.inputs.marginals})
        if self.comparison and (outputs := self.model.output_names()) is not None:
            self.comparison.check_outputs(outputs)
        tables = self.tables
        asked = self.design, tables.surrogate, tables.analyses
        check_propagation(self.inputs, *asked, bool(self.comparison), registry=self.origin.registry)
