"""Line a run's outputs up with the measurements."""

from collections.abc import Mapping

import numpy as np

from calibrum.arrays import Array, Outputs, Series
from calibrum.errors import InputError, RunFailed, suggest
from calibrum.numerics.interpolation import interpolate
from calibrum.observations.feature_tables import Absences, FeatureTable
from calibrum.observations.likelihood import Block, Likelihood
from calibrum.observations.misfit import Measurements
from calibrum.observations.observation import Observation, Rows
from calibrum.observations.reducer import FeatureReducer, Reducer
from calibrum.priors.prior import Prior


class Comparison:
    """A study's observations, read from their files."""

    def __init__(
        self, observations: Mapping[str, Observation], prior: Prior, together: Reducer | None = None
    ) -> None:
        """`together` is the reducer of all the tables. A feature reducer there serves each one."""
        self.observations = observations
        self.rows: dict[str, Rows] = {}
        self.features: dict[str, FeatureTable] = {}
        self.reducers: dict[str | None, Reducer] = {}
        """The reducers that must be fitted on runs: by table, or under None for all of them."""
        shared = together if isinstance(together, FeatureReducer) else None
        blocks = {}
        for name, observation in observations.items():
            try:
                measurements = self._load(name, observation, observation.reducer or shared)
                named = tuple(observation.noise.parameters())
                blocks[name] = Block(measurements, observation.noise.bind(measurements), named)
            except (InputError, RunFailed) as error:
                raise InputError(f"observations.{name}: {error}") from None
        self.likelihood = Likelihood(prior, blocks, _noise_parameters(observations, prior))
        """The likelihood of what `predict` returns: features, but no other reduction."""
        loud = self.likelihood.sampled(prior.quantiles([0.95]))
        self.features = {n: table.under(blocks[n], loud) for n, table in self.features.items()}
        for observation in observations.values():
            self.likelihood = observation.noise.adapt(self.likelihood)
        if together and not shared:
            if self.reducers:
                table = next(iter(self.reducers))
                raise InputError(f"observations.{table} has a reducer, and so has [calibration]")
            self.reducers[None] = together

    def check_reducers(self, budget: int | None, dimension: int) -> None:
        """Raise `InputError` if a reducer cannot be fitted, for a model of `dimension` inputs."""
        optimised = set(self.likelihood.parameters) - set(self.likelihood.prior.marginals)
        if self.reducers and optimised:
            raise InputError(
                "a fitted reducer cannot be combined with noise parameters that are optimised "
                f"({', '.join(sorted(optimised))}); choose a `method` that samples them"
            )
        for table, reducer in self.reducers.items():
            if budget is not None and (runs := reducer.runs_needed(dimension, None)) >= budget:
                raise InputError(
                    f"{f'observations.{table}' if table else 'calibration'}.reducer needs {runs} "
                    f"runs, which leaves none of the budget of {budget}"
                )

    def output_names(self) -> list[str]:
        """The output that each table is compared with."""
        return [observation.output or name for name, observation in self.observations.items()]

    def check_outputs(self, outputs: list[str]) -> None:
        """Raise `InputError` unless each observation has an output to be compared with."""
        for name, observation in self.observations.items():
            if (wanted := observation.output or name) not in outputs:
                raise InputError(
                    f"observations.{name}: the model has no output '{wanted}'; "
                    f"{suggest(wanted, outputs)} (`output = ...` names another)"
                )

    def predict(self, outputs: Outputs, absences: Absences | None = None) -> Array:
        """The predicted observations (n, m), for outputs whose values are (n, ...).

        Raises `RunFailed` if the outputs do not cover the measurements. Features that do not
        occur are added to `absences`.
        """
        self.check_outputs(list(outputs))
        parts, found = [], {}
        for name, observation in self.observations.items():
            try:
                series = self.selected(name, outputs[observation.output or name])
                if name in self.features:
                    found[name] = self.features[name].extract(self._on_coordinates(name, series))
                parts.append(found[name].values if name in found else self._pair(name, series))
            except (InputError, RunFailed) as error:
                raise type(error)(f"observations.{name}: {error}") from None
        predicted = np.hstack(parts)
        if absences and found:
            absences.add(predicted, found)
        return predicted

    def predict_run(self, outputs: Outputs, absences: Absences | None = None) -> Array:
        """The predicted observations (m,) of one run."""
        batch = {name: Series(one.values[None], one.along) for name, one in outputs.items()}
        return self.predict(batch, absences)[0]

    def selected(self, name: str, series: Series) -> Series:
        """The part of an output, with values (n, ...), that a table is compared with."""
        select, values = self.observations[name].select, series.values
        if select is None:
            return series
        if values.ndim < 2 or not -values.shape[1] <= select < values.shape[1]:
            raise RunFailed(f"select = {select}, but the output has shape {values.shape[1:]}")
        return Series(values[:, select], series.along)

    def _load(self, name: str, observation: Observation, reducer: Reducer | None) -> Measurements:
        """Read a table, and return what its noise model describes."""
        rows = None if observation.value is None else observation.load()
        if isinstance(reducer, FeatureReducer):
            if observation.noise.columns():
                raise InputError("the noise is that of the features; give a list with one for each")
            data = rows.measurements if rows else None
            series = Series(data.values[None], data.along) if data else None
            self.features[name] = FeatureTable(reducer, reducer.measure(series))
            values = self.features[name].measured.values[0]
            self.rows[name] = rows or Rows(values, None, {}, "feature", range(len(values)))
            return Measurements(values)
        assert rows is not None
        self.rows[name] = rows
        if reducer:
            self.reducers[name] = reducer
        return rows.measurements

    def _on_coordinates(self, name: str, series: Series) -> Series:
        """One series (n, m) for each run: on its own coordinates, else on the measured ones."""
        if series.along is not None:
            return _one_per_run(series)
        along = self.rows[name].measurements.along
        return Series(series.values if along is None else self._pair(name, series), along)

    def _pair(self, name: str, series: Series) -> Array:
        rows, values = self.rows[name], series.values
        if rows.measurements.along is not None and series.along is not None:
            return interpolate(_one_per_run(series), rows.measurements.along)
        flat = values.reshape(len(values), -1)
        if flat.shape[1] == len(rows.measurements.values):
            return flat
        if flat.shape[1] != len(rows.measured):
            raise RunFailed(
                f"the output has {flat.shape[1]} values for {len(rows.measured)} rows; give both "
                "an `along` to interpolate"
            )
        return flat[:, rows.measured]


def _one_per_run(series: Series) -> Series:
    values = series.values
    if series.along is not None and values.size != len(values) * len(series.along):
        raise RunFailed(f"the output has shape {values.shape[1:]}; pick one series with `select`")
    return Series(values.reshape(len(values), -1), series.along)


def _noise_parameters(observations: Mapping[str, Observation], prior: Prior) -> tuple[str, ...]:
    names = {}
    for table, observation in observations.items():
        for name in observation.noise.parameters():
            where = f"observations.{table}.noise: '{name}'"
            if name not in prior.marginals:
                raise InputError(
                    f"{where} is not a parameter; {suggest(name, prior.marginals)} "
                    f'(a column of the file is written {{ column = "{name}" }})'
                )
            marginal = prior.marginals[name]
            if marginal.vector:
                raise InputError(f"{where} is a vector, but a single number is needed")
            if name not in observation.noise.locations() and marginal.quantile(np.zeros(1))[0] < 0:
                raise InputError(
                    f"{where} is a scale, so its prior must not allow negative values; "
                    "use loguniform or lognormal, or set `low`"
                )
            names[name] = table
    return tuple(names)
