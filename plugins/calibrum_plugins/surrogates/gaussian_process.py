"""The Gaussian-process surrogate."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from calibrum import Array, InputError, Predictor, Prior, Surrogate, Tree, usual_spread
from calibrum_plugins.numerics.index_sets import distinct
from calibrum_plugins.numerics.kernels import KernelName
from calibrum_plugins.numerics.kriging import Covariance, Hyperprior, Process, most_likely, narrowed

USUAL_KERNELS: tuple[KernelName, ...] = ("squared-exponential", "matern-5/2")
_MOST_RUNS = 10_000
_MOST_SEPARATE_OUTPUTS = 8
_FIRST_LOOK_RUNS = 150
_TUNING_RUNS = 800
"""Tuning costs the cube of its runs: all starts are tried on the fewer, the best on these."""
_OTHER_UNITS = 30
"""An output whose spread is so many times the usual one is taken to be in other units."""
_LENGTH_PRECISION = 0.1
"""The prior of a log length has an sd near 3, so it matters only where the runs say little."""
_FAIR_RUNS = 500
"""From this many runs on, tuning no longer fits the left-out errors themselves."""


class GaussianProcess(Surrogate):
    """Kriging with a length for each input, a linear trend and fitted noise, for up to 10,000 runs.

    It gives a predictive variance.
    """

    kernel: KernelName | Literal["auto"] = "auto"
    """`auto` takes the likelier of the squared-exponential and Matern 5/2 kernels."""
    shared: bool | None = None
    """Tune one process for all outputs, which is faster. By default, if there are more than 8."""

    def learn(self, prior: Prior, x: Array, y: Array) -> Predictor:
        if len(x) > _MOST_RUNS:
            raise InputError(
                f"the gp surrogate takes at most {_MOST_RUNS:,} runs, not {len(x):,}; use pce"
            )
        # A run that is repeated exactly adds nothing, and would pass for a perfect prediction.
        rows = distinct(np.c_[x, y])[1]
        kept = np.unique(rows, return_index=True)[1]
        scaled, y = prior.to_scaled(x[kept]), y[kept]
        centre, spread = scaled.mean(axis=0), _positive(scaled.std(axis=0))
        inputs = (scaled - centre) / spread
        shared = y.shape[1] > _MOST_SEPARATE_OUTPUTS if self.shared is None else self.shared
        processes = []
        for part in [y] if shared else np.split(y, y.shape[1], axis=1):
            centred = part - part.mean(axis=0)
            target = centred if self.reducer else centred * _levelled(centred)
            covariance = self._tune(inputs, narrowed(target))
            noise = np.full(len(y), covariance.noise)
            processes.append(Process(covariance, inputs, centred, noise))
        return Kriging(prior, centre, spread, y.mean(axis=0), processes, rows=rows)

    def restore(self, prior: Prior, state: Tree) -> Predictor:
        processes = [
            Process(Covariance(p["kernel"], p["logs"], prior.dimension), p["x"], p["y"], p["noise"])
            for p in state["processes"].values()
        ]
        maps = state["centre"], state["spread"], state["means"]
        return Kriging(prior, *maps, processes, state.get("basis"), state.get("knee", np.inf))

    def _tune(self, x: Array, y: Array) -> Covariance:
        """Choose among kernels and starts on a few runs, then refine the best on many."""
        d, variance = x.shape[1], float(_positive((y**2).sum() / len(y)))
        order = np.random.default_rng(0).permutation(len(x))
        length = Hyperprior.of(0.02, 1e3, 1.5 * np.sqrt(d), _LENGTH_PRECISION)
        amplitude = Hyperprior.of(1e-6, 1e6, 1, unit=variance)
        trend = Hyperprior.of(1e-8, 1e3, 0.1, unit=variance)
        noise = Hyperprior.of(1e-14, 2, 1e-4, unit=variance)
        hyperpriors = [length] * d + [amplitude, trend, noise]
        expected = np.array([hyperprior.expected for hyperprior in hyperpriors])
        shorter = np.r_[expected[:d] - 1.5, expected[d:]]
        kernels = USUAL_KERNELS if self.kernel == "auto" else [self.kernel]
        starts = [Covariance(kernel, logs, d) for kernel in kernels for logs in (expected, shorter)]
        few, many = order[:_FIRST_LOOK_RUNS], order[:_TUNING_RUNS]
        best = most_likely(starts, hyperpriors, x[few], y[few], steps=80)
        if len(many) == len(few):
            return best
        return most_likely([best], hyperpriors, x[many], y[many], steps=40)


@dataclass(frozen=True)
class Kriging(Predictor):
    """Outputs are `means + stretch(z, knee) @ basis`, where the processes predict z."""

    prior: Prior
    centre: Array
    spread: Array
    means: Array
    processes: list[Process]
    basis: Array | None = None
    knee: float = np.inf
    rows: Array | slice = field(default_factory=lambda: slice(None))
    """The processes' row for each training run."""

    def predict(self, points: Array) -> Array:
        inputs = self._inputs(points)
        return self._outputs(np.hstack([process.mean(inputs) for process in self.processes]))

    def variance(self, points: Array) -> Array:
        inputs = self._inputs(points)
        pairs = zip(self.processes, self._shares, strict=True)
        return np.hstack(
            [np.outer(p.variance(inputs) + p.noise.min(), share) for p, share in pairs]
        )

    def held_out(self) -> Array:
        return self._outputs(np.hstack([p.y - p.left_out[0] for p in self.processes]))[self.rows]

    def needs_refits(self) -> bool:
        x = self.processes[0].x
        return len(x) < _FAIR_RUNS or len(np.unique(x, axis=0)) < len(x)

    def state(self) -> Tree:
        processes = {
            str(index): {"kernel": p.covariance.kernel, "logs": p.covariance.logs}
            | {"x": p.x, "y": p.y, "noise": p.noise}
            for index, p in enumerate(self.processes)
        }
        maps = {key: getattr(self, key) for key in ("centre", "spread", "means", "basis", "knee")}
        return {"processes": processes, **maps}

    @cached_property
    def _shares(self) -> list[Array]:
        """Each output's part of a process's variance, as its left-out errors show it."""
        errors = [process.standardised_errors for process in self.processes]
        return [np.mean((e if self.basis is None else e @ self.basis) ** 2, axis=0) for e in errors]

    def _inputs(self, points: Array) -> Array:
        return (self.prior.to_scaled(points) - self.centre) / self.spread

    def _outputs(self, latent: Array) -> Array:
        return self.means + (
            latent if self.basis is None else stretch(latent, self.knee) @ self.basis
        )


def squeeze(vectors: Array, knee: float) -> Array:
    """Shorten rows logarithmically beyond the length `knee`, smoothly and keeping direction."""
    size = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True) / knee, 1e-30)
    return vectors * (np.arcsinh(size) / size)


def stretch(vectors: Array, knee: float) -> Array:
    """The inverse of `squeeze`."""
    size = np.clip(np.linalg.norm(vectors, axis=-1, keepdims=True) / knee, 1e-30, 100)
    return vectors * (np.sinh(size) / size)


def _levelled(y: Array) -> Array:
    """Factors (m,) that keep a few outputs in far larger units from deciding the lengths."""
    spread = y.std(axis=0)
    usual = usual_spread(spread)
    return np.where(spread > _OTHER_UNITS * usual, usual / _positive(spread), 1)


def _positive(spread: Array) -> Array:
    return np.where(spread > 0, spread, 1.0)
