"""Line a run's outputs up with the measurements."""

from collections.abc import Mapping

import numpy as np

from calibrum.arrays import Array, Outputs, Series
from calibrum.errors import InputError, RunFailed, suggest
from calibrum.interpolation import interpolate
from calibrum.likelihood import Block, Likelihood
from calibrum.observations import Observation, Rows
from calibrum.prior import Prior


class Comparison:
    """A study's observations, read from their files."""

    def __init__(self, observations: Mapping[str, Observation], prior: Prior) -> None:
        self.observations = observations
        self.rows: dict[str, Rows] = {}
        blocks = {}
        for name, observation in observations.items():
            try:
                self.rows[name] = observation.load()
                measurements = self.rows[name].measurements
                blocks[name] = Block(measurements, observation.noise.bind(measurements))
            except InputError as error:
                raise InputError(f"observations.{name}: {error}") from None
        self.likelihood = Likelihood(prior, blocks, _noise_parameters(observations, prior))

    def check_outputs(self, outputs: list[str]) -> None:
        """Raise `InputError` unless each observation has an output to be compared with."""
        for name, observation in self.observations.items():
            if (wanted := observation.output or name) not in outputs:
                raise InputError(
                    f"observations.{name}: the model has no output '{wanted}'; "
                    f"{suggest(wanted, outputs)} (`output = ...` names another)"
                )

    def predict(self, outputs: Outputs) -> Array:
        """The predicted observations (n, m), for outputs whose values are (n, ...).

        Raises `RunFailed` if the outputs do not cover the measurements.
        """
        self.check_outputs(list(outputs))
        parts = []
        for name, observation in self.observations.items():
            try:
                parts.append(self._pair(name, outputs[observation.output or name]))
            except RunFailed as error:
                raise RunFailed(f"observations.{name}: {error}") from None
        return np.hstack(parts)

    def predict_run(self, outputs: Outputs) -> Array:
        """The predicted observations (m,) of one run."""
        batch = {name: Series(one.values[None], one.along) for name, one in outputs.items()}
        return self.predict(batch)[0]

    def _pair(self, name: str, series: Series) -> Array:
        rows, select, values = self.rows[name], self.observations[name].select, series.values
        if select is not None:
            if values.ndim < 2 or not -values.shape[1] <= select < values.shape[1]:
                raise RunFailed(f"select = {select}, but the output has shape {values.shape[1:]}")
            values = values[:, select]
        along = rows.measurements.along
        if along is not None and series.along is not None:
            if values.size != len(values) * len(series.along):
                raise RunFailed(
                    f"the output has shape {values.shape[1:]}; pick one series with `select`"
                )
            return interpolate(Series(values.reshape(len(values), -1), series.along), along)
        flat = values.reshape(len(values), -1)
        if flat.shape[1] == len(rows.measurements.values):
            return flat
        if flat.shape[1] != len(rows.measured):
            raise RunFailed(
                f"the output has {flat.shape[1]} values for {len(rows.measured)} rows; give both "
                "an `along` to interpolate"
            )
        return flat[:, rows.measured]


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
            if marginal.vector or marginal.quantile(np.zeros(1))[0] < 0:
                raise InputError(
                    f"{where} is a scale, so its prior must not allow negative values; "
                    "use loguniform or lognormal, or set `low`"
                )
            names[name] = table
    return tuple(names)
