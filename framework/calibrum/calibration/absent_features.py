"""Could the runs that lacked a feature have fitted the data?"""

from contextlib import suppress

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import CalibrumError
from calibrum.posterior.calibrated import Calibrated
from calibrum.stages.findings import Findings

_POOR_FIT = 0.05
"""A run is ruled out if it fits worse than all but this share of the posterior's draws."""


def judge_absences(calibrated: Calibrated) -> Findings:
    """The counts of absent features, and a doubt for each that could matter."""
    evaluate = calibrated.problem.evaluate
    comparison, matters, findings = evaluate.comparison, _matters(calibrated), Findings()
    for table, features in comparison.features.items():
        names, measured = features.measured.names, features.measured.values[0]
        counts = zip(names, evaluate.absences.counts[table].tolist(), strict=True)
        absent = {name: count for name, count in counts if count}
        listed = ", ".join(f"{name} in {count:,} runs" for name, count in absent.items())
        notes = (f"Features of '{table}' that did not occur: {listed}.",) if absent else ()
        doubts = tuple(
            f"observations.{table}: {names[i]} did not occur in {absent[names[i]]:,} runs, and "
            "some of those could fit the data had they gone on. Simulate for longer (and raise "
            "`horizon`, if it is set)."
            for i in np.flatnonzero(matters[comparison.likelihood.rows[table]])
        )
        summary = {"measured": dict(zip(names, measured, strict=True)), "absent": absent}
        findings |= Findings({"features": {table: summary}}, doubts=doubts, notes=notes)
    return findings


def _matters(calibrated: Calibrated) -> Array:
    """Which values (m,) were missing from a run that may fit as well as a posterior draw."""
    likelihood, evaluate = calibrated.problem.likelihood, calibrated.problem.evaluate
    rivals, unknown = evaluate.absences.rivals()
    # With no predictions at the draws, no run can be ruled out.
    with suppress(CalibrumError):
        if len(rivals):
            points, predicted = calibrated.predictions
            poor = np.quantile(likelihood(predicted, points), _POOR_FIT)
            noise = np.tile(np.median(points, axis=0), (len(rivals), 1))
            unknown = unknown[likelihood(evaluate.reduced(rivals), noise) >= poor]
    return np.any(unknown, axis=0)
