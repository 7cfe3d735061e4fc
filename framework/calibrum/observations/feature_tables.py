"""Observation tables that compare features of a series, and the runs that lack one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from calibrum.arrays import Array, Series, Values
from calibrum.errors import InputError
from calibrum.observations.likelihood import Block, Likelihood
from calibrum.observations.reducer import FeatureReducer, Features

_FAR = 30
"""Noise sds from its measurement at which a stand-in rules a run out."""
_RIVALS = 50
"""So many of the best-fitting runs that lack a feature are kept, to be judged at the end."""


@dataclass(frozen=True)
class FeatureTable:
    """A feature reducer, with what it found in the measurements."""

    reducer: FeatureReducer
    measured: Features
    ceiling: Array | float = np.inf
    """What a stand-in need not exceed, (r,)."""

    def under(self, block: Block, noise: Values) -> "FeatureTable":
        """With stand-ins no further off than this noise calls for: a cliff is hard to emulate."""
        sd = np.linalg.norm(block.root(noise).times(np.eye(len(self.measured.names))), axis=0)
        return replace(self, ceiling=self.measured.values[0] + _FAR * sd)

    def extract(self, series: Series) -> Features:
        """The features of series (n, m). They are NaN for a series that is not finite."""
        names = self.measured.names
        values, least = np.full((2, len(series.values), len(names)), np.nan)
        absent = np.zeros(values.shape, dtype=bool)
        if (finite := np.isfinite(series.values).all(axis=1)).any():
            found = self.reducer.extract(Series(series.values[finite], series.along))
            if found.names != names:
                raise InputError(f"a run has the features {found.names}, but measured are {names}")
            values[finite], absent[finite] = found.values, found.absent
            least[finite] = found.values if found.at_least is None else found.at_least
        values = np.where(absent, np.minimum(values, np.fmax(least, self.ceiling)), values)
        return Features(names, values, absent, least)


class Absences:
    """How many runs lacked each feature, and those of them that came nearest to fitting.

    The true likelihood of such a run is unknown. That is harmless only if the run fits badly even
    with the most favourable values that its missing features could have had.
    """

    def __init__(self, tables: Mapping[str, FeatureTable], likelihood: Likelihood) -> None:
        self._tables, self._likelihood = tables, likelihood
        self.counts = {n: np.zeros(len(t.measured.names), dtype=int) for n, t in tables.items()}
        self._rivals = np.empty((0, len(likelihood.observed)))
        self._unknown = np.empty(self._rivals.shape, dtype=bool)
        self._scores = np.empty(0)

    def add(self, predicted: Array, found: Mapping[str, Features]) -> None:
        """Take note of predictions (n, m), and of the features that went into them."""
        likelihood = self._likelihood
        favourable, unknown = predicted.copy(), np.zeros(predicted.shape, dtype=bool)
        for name, features in found.items():
            measured, columns = self._tables[name].measured, likelihood.rows[name]
            self.counts[name] += features.absent.sum(axis=0)
            unknown[:, columns] = lacking = features.absent & ~measured.absent
            assert features.at_least is not None
            best = np.fmin(np.maximum(measured.values, features.at_least), features.values)
            favourable[:, columns] = np.where(lacking, best, features.values)
        if (rows := unknown.any(axis=1) & np.isfinite(favourable).all(axis=1)).any():
            noise = np.repeat(likelihood.prior.quantiles([0.5]), rows.sum(), axis=0)
            scores = np.append(self._scores, likelihood(favourable[rows], noise))
            kept = np.argsort(-scores, kind="stable")[:_RIVALS]
            self._rivals = np.vstack([self._rivals, favourable[rows]])[kept]
            self._unknown = np.vstack([self._unknown, unknown[rows]])[kept]
            self._scores = scores[kept]

    def rivals(self) -> tuple[Array, Array]:
        """Those runs' most favourable predictions (r, m), and which of the values they lacked."""
        return self._rivals, self._unknown
