"""The contract of a noise model."""

from abc import abstractmethod
from typing import ClassVar

from calibrum.loading.options import Plugin
from calibrum.observations.likelihood import Likelihood
from calibrum.observations.misfit import Column, Measurements, Misfit


class Noise(Plugin):
    """How measurements scatter about the model's output."""

    role: ClassVar[str] = "noise"

    @abstractmethod
    def bind(self, measurements: Measurements) -> Misfit:
        """Attach the data. Raise `InputError` if they do not suit this noise model."""

    def parameters(self) -> list[str]:
        """The parameters that belong to the likelihood; by default, those that a `Scale` names."""
        return [
            option
            for name, option in self
            if isinstance(option, str)
            and Column in getattr(type(self).model_fields[name].annotation, "__args__", ())
        ]

    def locations(self) -> list[str]:
        """Those of `parameters` that are not scales, and so may be negative."""
        return []

    def adapt(self, likelihood: Likelihood) -> Likelihood:
        """The study's likelihood, for a noise model that must change the whole of it.

        The result may take parameters out of the prior, to optimise rather than sample them.
        """
        return likelihood

    def columns(self) -> list[str | int]:
        """The columns to read from the observation file."""
        return [option.column for _, option in self if isinstance(option, Column)]
