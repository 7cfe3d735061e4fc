"""Features of a pulse, such as a flow passing a gauge (Navarro, Le Maître et al. 2018)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from calibrum import (
    Array,
    FeatureReducer,
    Features,
    InputError,
    RunFailed,
    Series,
    StudyFunction,
    load_function,
    suggest,
)
from calibrum_plugins.reducers.pulse import (
    DURATIONS,
    FEATURES,
    STARTS,
    TIMES,
    describe_pulses,
    smoothed,
)

# A solver's last step may fall a little short of the end that it was asked for.
_REACHES_HORIZON = 0.98


class SeriesFeatures(FeatureReducer):
    """Compares a few features of each series, such as its arrival and peak, not all of it."""

    features: list[str] | None = Field(default=None, min_length=1)
    """Any of `arrival_time`, `peak_time`, `peak`, `decay_time`, `growth_duration`, `decay_duration`
    and the names that `function` returns. By default those of `measured`, or else of `function`."""
    measured: dict[str, float | Literal["never"]] | None = Field(default=None, min_length=1)
    """The measured features as numbers, instead of a measured series."""
    threshold: float | None = None
    """The level whose first upward crossing is the arrival."""
    fraction: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of the peak to which a series has fallen when it has decayed."""
    horizon: PositiveFloat | None = None
    """What a time or duration counts as if it is greater, or never occurs. By default the end of
    each series, or its length for a duration."""
    smoothing: PositiveFloat | None = None
    """First average each series, measured or computed, over a Gaussian window of this sd, so that
    no ripple or spike counts as the peak. `measured` numbers must come from such an average too."""
    function: Annotated[StudyFunction, AfterValidator(load_function)] | None = None
    """Your own features, as `"file.py:name"`: a function of one series' coordinates and values
    that returns `{name: number}`, with None for a feature that does not occur."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = self._names
        if not names and not self.function:
            raise InputError(f"list some `features`, from: {', '.join(FEATURES)}")
        if len(set(names)) < len(names):
            raise InputError("a feature is listed twice, which would count its measurement twice")
        for name in names:
            if name not in FEATURES and not self.function:
                raise InputError(f"there is no feature '{name}'; {suggest(name, FEATURES)}")
            if self.measured and name not in self.measured:
                raise InputError(f"the feature '{name}' has no value in `measured`")
        needy = {"arrival_time", "growth_duration"}.intersection(names)
        if needy and self.threshold is None and not self.function:
            raise InputError(f"{min(needy)} needs a `threshold`, the level that marks the arrival")
        return self

    def measure(self, series: Series | None) -> Features:
        if (series is None) == (self.measured is None):
            raise InputError("give either a measured series (`value`) or the reducer's `measured`")
        if series is None:
            given = self.measured or {}
            numbers = {n: np.nan if given[n] == "never" else given[n] for n in self._names}
            found = {name: np.array([number]) for name, number in numbers.items()}
        else:
            names, found = self._find(*_in_order(series))
            found = {name: found[name] for name in names}
        for name, (value,) in found.items():
            if np.isnan(value) and self.horizon is None:
                raise InputError(
                    f"{name} does not occur in the measurements; leave it out, or set `horizon` "
                    "to how long they were taken for, so that runs must lack it until then too"
                )
        return self._settle(found, {})

    def extract(self, series: Series) -> Features:
        times, values = _in_order(series)
        names, found = self._find(times, values)
        end, length = times[-1], times[-1] - times[0]
        ends = {**dict.fromkeys(TIMES, end), **dict.fromkeys(DURATIONS, length)}
        for name in (name for name in names if np.isnan(found[name]).any()):
            if self.horizon is None and name not in ends:
                raise RunFailed(f"{name} does not occur; `horizon` says what it then counts as")
            if self.horizon and max(end, length) < _REACHES_HORIZON * self.horizon and name in ends:
                raise RunFailed(
                    f"{name} has not occurred when the series ends at {end:g}, short of the "
                    f"horizon {self.horizon:g}"
                )
        settled = self._settle({name: found[name] for name in names}, ends)
        so_far = [np.full(len(values), np.inf)] * len(names)
        for duration, start in STARTS.items():
            if duration in names and start in found:
                so_far[names.index(duration)] = end - found[start]
        return replace(settled, at_least=np.minimum(settled.values, np.column_stack(so_far)))

    @property
    def _names(self) -> list[str]:
        return self.features or list(self.measured or ())

    def _find(self, times: Array, values: Array) -> tuple[list[str], dict[str, Array]]:
        """The names wanted, and every feature (n,), NaN where it does not occur."""
        if self.smoothing:
            times, values = smoothed(times, values, self.smoothing)
        own = self._call(times, values)
        found = describe_pulses(times, values, self.threshold, self.fraction) | own
        for name in self._names:
            if name not in found:
                raise InputError(f"there is no feature '{name}'; {suggest(name, found)}")
        return self._names or list(own), found

    def _call(self, times: Array, values: Array) -> dict[str, Array]:
        if not callable(self.function):
            return {}
        try:
            rows = [self.function(times.copy(), row.copy()) for row in values]
        except Exception as error:
            raise RunFailed(f"the feature function raised {error!r}") from error
        try:
            own = {name: np.array([row[name] for row in rows], float) for name in dict(rows[0])}
            if not own or any(value.ndim != 1 for value in own.values()):
                raise ValueError
        except (TypeError, ValueError, KeyError, IndexError):
            raise InputError(
                f"the feature function returned {rows[0]!r:.80}; expected {{name: number or None}}"
            ) from None
        return {name: np.where(np.isfinite(value), value, np.nan) for name, value in own.items()}

    def _settle(self, found: dict[str, Array], ends: Mapping[str, float]) -> Features:
        """Put the horizon in place of whatever does not occur before it."""
        values = np.column_stack(list(found.values()))
        absent = np.isnan(values)
        if self.horizon:
            absent |= (values > self.horizon) & np.isin(list(found), TIMES + DURATIONS)
        stand_ins = [self.horizon or ends.get(name, np.nan) for name in found]
        return Features(tuple(found), np.where(absent, stand_ins, values), absent)


def _in_order(series: Series) -> tuple[Array, Array]:
    if series.along is None or series.along.ndim != 1:
        raise InputError("features need one coordinate, such as time: give the series an `along`")
    if len(series.along) < 2:
        raise RunFailed("a series of one sample has no features")
    order = np.argsort(series.along, kind="stable")
    return series.along[order], series.values[:, order]
