"""Model error as a Gaussian process (Kennedy & O'Hagan 2001; Leoni, Le Maître et al. 2024)."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from calibrum import InputError, Likelihood, Measurements, Misfit, Noise, Scale
from calibrum_plugins.noise.correlated import Correlated
from calibrum_plugins.noise.discrepancy.optimised import Optimised
from calibrum_plugins.noise.discrepancy.spectra import LongSpectra, Spectra
from calibrum_plugins.noise.discrepancy.stationary import LongMisfit, StationaryMisfit
from calibrum_plugins.noise.discrepancy.trend import TrendMisfit
from calibrum_plugins.noise.gaussian import GaussianMisfit
from calibrum_plugins.numerics.kernels import KERNELS, KernelName

# Decomposing a kernel costs the cube of the number of measurements.
_MOST_MEASUREMENTS = 2000
# With more measurements, a Cholesky factor for each point would be too slow.
_MOST_FOR_CHOLESKY = 50
# The smoother a kernel, the faster its likelihood changes with the logarithm of its length.
_LENGTH_STEPS = {"exponential": 0.3, "matern-3/2": 0.2, "matern-5/2": 0.12}
_FINEST_LENGTH_STEP = 0.07


class Discrepancy(Noise):
    """Independent normal errors, on top of a smooth error of the model itself."""

    sigma: Scale
    """The standard deviation of the measurement errors. If it is a parameter, it is sampled."""
    kernel: Literal[KernelName, "dot-product"] = "squared-exponential"
    """The covariance of the model's error. `dot-product` is
    amplitude^2 + (x - centre)(x' - centre): an error that is linear in the coordinates."""
    amplitude: PositiveFloat | str
    """The standard deviation of the model's error, or a parameter's name."""
    length: PositiveFloat | str | None = None
    """Its correlation length in the units of `along`, or a parameter's name."""
    centre: float | str | None = None
    """Instead of `length`, for the dot-product kernel: a coordinate, or a parameter's name."""
    method: Literal["full", "koh", "fmp"] = "full"
    """How to treat the kernel's parameters: sample them (full Bayes), fix them at their most
    probable values (Kennedy-O'Hagan), or optimise them anew at every point (Full Maximum a
    Posteriori)."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        trend = self.kernel == "dot-product"
        needed, other = ("centre", "length") if trend else ("length", "centre")
        if getattr(self, needed) is None or getattr(self, other) is not None:
            raise InputError(f"the {self.kernel} kernel takes `{needed}`, and no `{other}`")
        return self

    @property
    def shape(self) -> float | str:
        """The length or the centre, whichever the kernel takes."""
        return self.length or self.centre or 0.0

    def parameters(self) -> list[str]:
        return [name for name in (self.sigma, self.amplitude, self.shape) if isinstance(name, str)]

    def locations(self) -> list[str]:
        return [self.centre] if isinstance(self.centre, str) else []

    def bind(self, measurements: Measurements) -> Misfit:
        if measurements.along is None:
            raise InputError("a discrepancy needs `along`, the coordinates of the measurements")
        if len(measurements.values) > _MOST_MEASUREMENTS:
            raise InputError(
                f"a discrepancy takes at most {_MOST_MEASUREMENTS:,} measurements a table, not "
                f"{len(measurements.values):,}; average neighbours, or use `correlated` noise"
            )
        along, noise = measurements.along, GaussianMisfit.of(measurements, self.sigma)
        shared = measurements, along, noise, self.amplitude, self.shape, self.method
        if self.kernel == "dot-product":
            return TrendMisfit(*shared)
        total = Correlated(
            sigma=self.amplitude, kernel=self.kernel, length=self.length, nugget=self.sigma
        ).bind(measurements)
        kernel = KERNELS[self.kernel]
        if len(along) <= _MOST_FOR_CHOLESKY or not self.parameters():
            return StationaryMisfit(*shared, total, Spectra(kernel, along, noise.sd))
        step = _LENGTH_STEPS.get(self.kernel, _FINEST_LENGTH_STEP)
        spectra = LongSpectra(
            kernel, along, noise.sd, step if isinstance(self.length, str) else None
        )
        return LongMisfit(*shared, total, spectra)

    def adapt(self, likelihood: Likelihood) -> Likelihood:
        return Optimised.of(likelihood)
