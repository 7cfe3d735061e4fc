"""Observation tables that compare features of a series, and the runs that lack one."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Series, Values
from calibrum.contracts.noise import Misfit
from calibrum.contracts.reducer import FeatureReducer, Features
from calibrum.errors import InputError
from calibrum.stage import Findings

_FAR = 4.0
"""How many noise sds a stand-in must lie from its measurement, to rule a run out."""


@dataclass(frozen=True)
class FeatureTable:
    """A feature reducer, with what it found in the measurements."""

    reducer: FeatureReducer
    measured: Features

    def extract(self, series: Series) -> Features:
        """The features of series (n, m). They are NaN for a series that is not finite."""
        names = self.measured.names
        values = np.full((len(series.values), len(names)), np.nan)
        absent = np.zeros(values.shape, dtype=bool)
        if (finite := np.isfinite(series.values).all(axis=1)).any():
            found = self.reducer.extract(Series(series.values[finite], series.along))
            if found.names != names:
                raise InputError(f"a run has the features {found.names}, but measured are {names}")
            values[finite], absent[finite] = found.values, found.absent
        return Features(names, values, absent)


class Absences:
    """How many runs lacked each feature of a table, and the stand-in nearest its measurement."""

    def __init__(self, measured: Features) -> None:
        self._measured = measured
        self._counts = np.zeros(len(measured.names), dtype=int)
        self._nearest = np.full(len(measured.names), np.inf)

    def add(self, found: Features) -> None:
        self._counts += found.absent.sum(axis=0)
        rivals = np.vstack([self._nearest, np.where(found.absent, found.values, np.inf)])
        closest = np.abs(rivals - self._measured.values).argmin(axis=0)
        self._nearest = np.take_along_axis(rivals, closest[None], axis=0)[0]

    def findings(self, table: str, misfit: Misfit, noise: Values) -> Findings:
        """The counts, and a doubt wherever a stand-in could pass for the measured number."""
        names, measured = self._measured.names, self._measured.values[0]
        counts = {name: n for name, n in zip(names, self._counts, strict=True) if n}
        doubts = []
        for i in np.flatnonzero((self._counts > 0) & ~self._measured.absent[0]):
            trial = np.where(np.arange(len(names)) == i, self._nearest, measured)
            if np.linalg.norm(misfit.whiten(trial[None], noise)) < _FAR:
                doubts.append(
                    f"observations.{table}: {names[i]} did not occur in {self._counts[i]:,} runs "
                    f"and counted as {trial[i]:g}, too near the measured {measured[i]:g} to rule "
                    "those runs out. Simulate for longer (and raise `horizon`, if it is set)."
                )
        listed = ", ".join(f"{name} in {count:,} runs" for name, count in counts.items())
        summary = {"measured": dict(zip(names, measured, strict=True)), "absent": counts}
        notes = [f"Features of '{table}' that did not occur: {listed}."] if counts else []
        return Findings({"features": {table: summary}, "notes": notes}, doubts=tuple(doubts))
