"""Turn a study's tables into its stages, and refuse what they could not do."""

from collections.abc import Sequence
from typing import TypeVar

from calibrum.calibration.calibration import Calibration
from calibrum.calibration.stage import CalibrationStage
from calibrum.errors import InputError
from calibrum.loading.options import Origin, validate
from calibrum.observations.comparison import Comparison
from calibrum.propagation.analysis import Analysis
from calibrum.propagation.stage import PropagationStage
from calibrum.stages.stage import Stage
from calibrum.study.tables import StudyTables

BUILT_IN = ("calibration", "propagation")
"""The stages that have tables of their own in a study, and keys of their own in its results."""
Named = TypeVar("Named", Stage, Analysis)


def with_defaults(tables: StudyTables, origin: Origin) -> StudyTables:
    """The tables with the calibration that measurements imply, and with its statistics."""
    calibration = tables.calibration
    if calibration is None and tables.observations:
        calibration = validate(Calibration, {}, origin)  # type: ignore[type-abstract]
    if calibration and calibration.statistics is None:
        defaults = origin.registry.default("stage") or []
        statistics = [validate(Stage, table, origin) for table in defaults]  # type: ignore[type-abstract]
        calibration = calibration.model_copy(update={"statistics": statistics})
    return tables.model_copy(update={"calibration": calibration})


def plan(tables: StudyTables, comparison: Comparison | None, origin: Origin) -> dict[str, Stage]:
    """The stages by name, in order: the calibration, the propagation, and then `[[stages]]`."""
    stages: dict[str, Stage] = {}
    if tables.calibration and not comparison:
        raise InputError("[calibration] needs measurements: add an [observations.<name>] table")
    if tables.calibration and comparison:
        stages["calibration"] = _calibration(tables.calibration, comparison, origin)
    if tables.design or tables.surrogate or tables.analyses:
        stages["propagation"] = _propagation(tables, bool(comparison), origin)
    for name, stage in _by_name(tables.stages, "stages", origin).items():
        if name in BUILT_IN:
            raise InputError(f"stages: the name '{name}' is taken; choose another with `name`")
        if stage.needs_posterior and not comparison:
            raise InputError(f"stage '{name}': there is no posterior without [observations]")
        stages[name] = stage
    return stages


def _calibration(calibration: Calibration, comparison: Comparison, origin: Origin) -> Stage:
    statistics = _by_name(calibration.statistics or [], "statistics", origin)
    for name, statistic in statistics.items():
        if statistic.budget:
            raise InputError(f"statistic '{name}' can make no runs; list it under [[stages]]")
    table = {"calibration": calibration, "comparison": comparison, "statistics": statistics}
    table |= {"budget": calibration.budget, "failures": calibration.failures}
    return validate(
        CalibrationStage, table | {"emulator": origin.registry.default("surrogate")}, origin
    )


def _propagation(tables: StudyTables, calibrated: bool, origin: Origin) -> Stage:
    design, before, after = tables.design, {}, {}
    if tables.surrogate and not design:
        raise InputError("[surrogate] needs a [design] to learn from")
    for name, analysis in _by_name(tables.analyses, "analyses", origin).items():
        if calibrated and (analysis.under == "posterior" or not (analysis.under or design)):
            after[name] = analysis
        elif analysis.under == "posterior":
            raise InputError(f"analysis '{name}': there is no posterior without [observations]")
        elif design:
            before[name] = analysis
        else:
            raise InputError(f"analysis '{name}': under the prior it needs a [design]")
    surrogate = tables.surrogate or (design.implied_surrogate() if design and before else None)
    table = {
        "design": design,
        "surrogate": surrogate,
        "under_prior": before,
        "under_posterior": after,
        "field_reducer": origin.registry.default("reducer") if surrogate else None,
        "failures": design.failures if design else "unknown",
    }
    return validate(PropagationStage, table, origin)


def _by_name(plugins: Sequence[Named], what: str, origin: Origin) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for plugin in plugins:
        entry = origin.registry.entry_of(plugin)
        name = plugin.name or (entry.name if entry else type(plugin).__name__)
        if name in named:
            raise InputError(f"two {what} are named '{name}'; give one of them `name = ...`")
        named[name] = plugin
    return named
