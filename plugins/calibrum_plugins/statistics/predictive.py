"""Bands of the model's outputs under the posterior."""

from typing import ClassVar

import numpy as np

from calibrum import Calibrated, CalibrumError, Findings, Limits, Stage, StageContext, Tree, band


class Predictive(Stage):
    """The band of every output, observed or not, with a note for each that has to be left out."""

    needs_posterior: ClassVar[bool] = True

    def run(self, context: StageContext) -> Findings:
        context.progress("predicting the outputs")
        summary, arrays, notes = {}, {}, []
        for name in context.posterior.outputs.names:
            try:
                summary[name], arrays[name] = _describe(context.posterior, name)
            except CalibrumError as error:
                notes.append(f"No predictive band: {error}.")
        return Findings({"predictive": summary}, {"predictive": arrays}, True, notes=tuple(notes))


def _describe(calibrated: Calibrated, name: str) -> tuple[Tree, Tree]:
    emulation = calibrated.outputs.emulation(name)
    if emulation and (doubt := emulation.doubt()):
        raise CalibrumError(f"{doubt}; an exact calibration gives it from the solver itself")
    series = calibrated.outputs.output(name)
    if not np.isfinite(series.values).all():
        raise CalibrumError(f"output '{name}' is not finite at some of the posterior's draws")
    statistics = band(series.values)
    summary: Tree = {"draws": len(series.values), "exact": emulation is None}
    arrays = {**statistics, "along": series.along}
    if emulation:
        summary["relative_error"] = emulation.check.error
        arrays["error"] = emulation.error.reshape(series.values.shape[1:])
    if series.values[0].size <= Limits.SEPARATE_VALUES:
        summary |= statistics
    return summary, arrays
