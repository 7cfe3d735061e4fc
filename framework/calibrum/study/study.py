"""A study: parameters, a model, and what to learn about them."""

import os
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from calibrum.campaign.campaign import Campaign
from calibrum.campaign.coordinator import run_campaign
from calibrum.errors import InputError
from calibrum.evaluation.usage import Models
from calibrum.loading.options import Origin, nested, validate
from calibrum.loading.registry import Registry
from calibrum.models.model import Model
from calibrum.models.variant import Variant
from calibrum.observations.comparison import Comparison
from calibrum.priors.prior import Prior
from calibrum.stages.stage import Stage
from calibrum.study.pipeline import Pipeline
from calibrum.study.plan import plan, with_defaults
from calibrum.study.progress import Progress
from calibrum.study.provenance import provenance, versions
from calibrum.study.result import Result, load
from calibrum.study.tables import LocalPlugins, StudyTables
from calibrum.workers.mpi import is_coordinator, under_launcher
from calibrum.workers.settings import Settings

_AXES_OF_RESULTS = ("chain", "draw", "run")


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
        if not self.stages:
            raise InputError(
                f"{self.file or 'the study'} asks for nothing: add [observations.<name>] to "
                "calibrate, or [design] to propagate the prior"
            )
        chosen = {name: value for name, value in self.tables.campaign if value is not None}
        chosen |= {name: value for name, value in settings.items() if value is not None}
        campaign = validate(Settings, chosen, self.origin)
        if folder := Path(out).absolute() if out else self.out:
            return self._run(folder, campaign, progress, report)
        with tempfile.TemporaryDirectory(prefix="calibrum-", ignore_cleanup_errors=True) as scratch:
            return self._run(Path(scratch), campaign, progress, report=False)

    @property
    def out(self) -> Path | None:
        """The default output folder, `<study name>.out`.

        A function given in Python, with no study file, gets none: only its result is kept. Under
        `mpiexec` it gets one too, since that is where every rank finds the result.
        """
        if self.file:
            return self.file.with_suffix(".out")
        passing = self.model.in_memory and not under_launcher()
        return None if passing else self.folder / "study.out"

    def _run(self, out: Path, settings: Settings, verbose: bool, report: bool) -> Result:
        tables, progress = self.tables, Progress(verbose and is_coordinator())
        steering = versions(tables, self.comparison, self.stages, self.origin)
        pipeline = Pipeline(
            self.stages,
            steering,
            self.models,
            self.inputs,
            tables.seed,
            self.origin.registry,
            progress,
        )

        def job(campaign: Campaign) -> None:
            pipeline.run(campaign)
            progress.activity("saving the results")
            pipeline.save(out, self.prior, provenance(tables, self.origin, self.file, self.text))

        try:
            run_campaign(
                self.models.all,
                out,
                settings,
                {"version": steering.get("calibration", ""), "design": bool(self.design)},
                job,
                local_files=tables.plugins,
                on_run=pipeline.on_run,
                notify=progress.notify,
            )
            result = load(out, tables.plugins)
            if report and is_coordinator() and not os.environ.get("CALIBRUM_NO_REPORT"):
                progress.activity("drawing the report")
                _try_report(result)
        finally:
            progress.clear()
        return result

    def _read(self, given: Mapping[str, Any], file: Path | None) -> None:
        self.file = file
        self.folder = file.parent if file else Path.cwd()
        given = dict(given)
        if isinstance(prior := given.get("parameters"), Prior):
            given = {"dependence": prior.dependence, **given, "parameters": prior.marginals}
        named = {key: value for key, value in given.items() if key.lower() == "plugins"}
        local = validate(LocalPlugins, named, Origin(folder=self.folder)).plugins
        self.origin = Origin(Registry(local), self.folder)
        self.tables = tables = with_defaults(validate(StudyTables, given, self.origin), self.origin)
        self.model, self.design, self.calibration = tables.model, tables.design, tables.calibration
        self.prior = Prior(tables.parameters, tables.dependence)
        """The prior of every parameter."""
        together = tables.calibration.reducer if tables.calibration else None
        self.comparison = (
            Comparison(tables.observations, self.prior, together) if tables.observations else None
        )
        noise = self.comparison.likelihood.parameters if self.comparison else ()
        self.inputs = self.prior.subset(self.prior.marginals.keys() - noise)
        """The prior of the parameters that the model receives."""
        self.stages = plan(tables, self.comparison, self.origin)
        variants = self._variants = list(nested(Variant, [tables.calibration, tables.stages]))
        self.models = Models([self.model, *(one.model for one in variants if one.model)])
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
        if self.calibration and self.comparison:
            self.comparison.check_reducers(self.calibration.budget, self.inputs.dimension)
        values = self.prior.values(self.prior.sample(1, np.random.default_rng(0)))
        for model in self.models.all:
            model.check({name: values[name].shape[1:] for name in self.inputs.marginals})
        for variant in self._variants:
            variant.inputs(self.inputs)
        compared = [self.model, *nested(Model, self.calibration)]  # type: ignore[type-abstract]
        for outputs in (model.output_names() for model in compared):
            if self.comparison and outputs is not None:
                self.comparison.check_outputs(outputs)
        for stage in nested(Stage, self.stages):  # type: ignore[type-abstract]
            stage.check(self.inputs, self.model.output_names())


def _try_report(result: Result) -> None:
    """The result is saved by now, and no fault in showing it may keep it from the caller."""
    try:
        result.report()
    except Exception as error:
        Progress(True).notify(f"the result is saved, but its report failed: {error!r}")
