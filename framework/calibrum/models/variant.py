"""A variant of a study's model: a coarser mesh, another scenario or another solver."""

from pydantic import Field, PositiveFloat

from calibrum.errors import InputError, suggest
from calibrum.loading.options import Options
from calibrum.models.model import Model
from calibrum.priors.prior import Prior


class Variant(Options):
    """The model with other fixed values, or another model that takes the same parameters.

    As an option of a stage or a calibration, it is checked before any run.
    """

    set: dict[str, int | float] = Field(default={})
    """Other values for fixed parameters."""
    model: Model | None = None
    """Another model."""
    cost: PositiveFloat = 1
    """What one run takes from a budget, in runs of the study's own model."""

    def inputs(self, prior: Prior) -> Prior:
        """The prior of the model's inputs, with this variant's fixed values."""
        fixed = [name for name, marginal in prior.marginals.items() if not marginal.size]
        for name in self.set:
            if name not in fixed:
                raise InputError(
                    f"set: '{name}' is not a fixed value in [parameters] that the model receives; "
                    f"{suggest(name, fixed)}"
                )
        return Prior(prior.marginals | self.set, prior.dependence)
