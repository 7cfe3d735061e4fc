"""Three calibration problems with reference posteriors, and what it means to get one right.

The references come from long emcee runs, with a Monte Carlo error under 0.01 standard deviations.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import special

import calibrum

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[2] / "examples"
REFERENCES = json.loads((DATA / "reference_posteriors.json").read_text())


@dataclass(frozen=True)
class ReferenceProblem:
    """A vectorised model with one output `y`, its data, and Gaussian noise."""

    name: str
    parameters: dict
    function: Callable
    observed: np.ndarray
    noise: dict

    @property
    def reference(self):
        """The posterior mean and sd of each parameter."""
        return REFERENCES[self.name]

    @cached_property
    def prior(self):
        return calibrum.Prior(self.parameters)

    def predict(self, points):
        """The output (n, m) at points (n, d) of `prior`."""
        values = self.prior.values(points)
        values.pop(self.noise["sigma"], None)
        return self.function(**values)["y"]

    def log_likelihood(self, points):
        sigma = self.prior.values(points).get(self.noise["sigma"], self.noise["sigma"])
        squares = ((self.predict(points) - self.observed) ** 2).sum(axis=1)
        return -0.5 * squares / sigma**2 - len(self.observed) * np.log(sigma * np.sqrt(2 * np.pi))

    def study(self, calibration, seed=1):
        return calibrum.Study(
            seed=seed,
            parameters=self.parameters,
            model={"kind": "python", "function": self.function, "vectorized": True},
            observations={"y": {"value": self.observed, "noise": self.noise}},
            calibration=calibration,
        )

    def calibrate(self, seed=1, **options):
        """The summary of a calibration with these options, run in this process."""
        return self.study(options, seed).run(progress=False, workers=0).summary()


def summarise(names, draws):
    """Draws (n, d) in the shape of a summary's `posterior` key."""
    return {
        name: {"mean": column.mean(), "sd": column.std(ddof=1)}
        for name, column in zip(names, draws.T, strict=True)
    }


def errors(posterior, reference):
    """The worst error of a mean, in reference sds, and the worst relative error of an sd."""
    pairs = [(posterior[name], expected) for name, expected in reference.items()]
    return (
        np.max([abs(got["mean"] - want["mean"]) / want["sd"] for got, want in pairs]),
        np.max([abs(got["sd"] / want["sd"] - 1) for got, want in pairs]),
    )


def is_right(posterior, reference):
    """Whether every mean is within 0.15 reference sd, and every sd within 15%."""
    return all(error <= 0.15 for error in errors(posterior, reference))


_PIEZOMETERS = {
    radius: np.loadtxt(EXAMPLES / "pumping_test" / f"piezometer_h{radius}.txt")
    for radius in (30, 90)
}
_RADII = np.concatenate([np.full(len(rows), radius) for radius, rows in _PIEZOMETERS.items()])
_MINUTES, _HEAD_CHANGES = np.vstack(list(_PIEZOMETERS.values())).T


def theis(K, Ss):
    """Head change (m) in a confined aquifer 7 m thick that is pumped at 788 m3/d."""
    u = np.outer(Ss / K, _RADII**2 / (4 * _MINUTES / 1440))
    return {"y": -788 / (4 * np.pi * 7 * K[:, None]) * special.exp1(u)}


_OFFSETS, _ARRIVALS = np.loadtxt(DATA / "refraction.csv", delimiter=",", skiprows=1).T


def first_arrivals(v1, v2, v3, z12, z23):
    """Travel times (s) of the direct wave or the first head wave over three flat layers."""

    def slowness(above, below):
        return np.sqrt(np.where(below > above, above**-2.0 - below**-2.0, np.inf))

    second = 2 * z12 * slowness(v1, v2)
    third = 2 * z12 * slowness(v1, v3) + 2 * (z23 - z12) * slowness(v2, v3)
    x = _OFFSETS[:, None]
    return {"y": np.minimum.reduce([x / v1, x / v2 + second, x / v3 + third]).T}


_CELLS = (np.arange(200) + 0.5) / 200
_variances, _shapes = np.linalg.eigh(0.25 * np.exp(-np.abs(_CELLS - _CELLS[:, None]) / 0.3))
_MODES = (_shapes * np.sign(_shapes[0]) * np.sqrt(_variances)).T[::-1][:15]


def elliptic(**coefficients):
    """u at x = 0.05, ..., 0.95 for -(kappa u')' = 10, u(0) = u(1) = 0; 15 modes of log kappa."""
    resistance = np.exp(-np.column_stack([coefficients[f"q{i}"] for i in range(1, 16)]) @ _MODES)
    divide = (resistance @ _CELLS / resistance.sum(axis=1))[:, None]
    return {"y": (10 / 200 * np.cumsum((divide - _CELLS) * resistance, axis=1))[:, 9:-1:10]}


def _between(low, high, prior="uniform"):
    return {"prior": prior, "low": low, "high": high}


PUMPING = ReferenceProblem(
    "pumping",
    {
        "K": _between(1, 1000, "loguniform"),
        "Ss": _between(1e-7, 1e-2, "loguniform"),
        "sigma": _between(0.001, 1, "loguniform"),
    },
    theis,
    _HEAD_CHANGES,
    {"sigma": "sigma"},
)
REFRACTION = ReferenceProblem(
    "refraction",
    {
        "v1": _between(1000, 3000),
        "v2": _between(2000, 4000),
        "v3": _between(3000, 5000),
        "z12": _between(700, 850),
        "z23": _between(1700, 1900),
    },
    first_arrivals,
    _ARRIVALS,
    {"sigma": 0.005},
)
ELLIPTIC = ReferenceProblem(
    "elliptic",
    {f"q{i}": {"prior": "normal", "mean": 0, "sd": 1} for i in range(1, 16)},
    elliptic,
    np.loadtxt(DATA / "elliptic.csv", delimiter=",", skiprows=1)[:, 1],
    {"sigma": 0.01},
)
PROBLEMS = {problem.name: problem for problem in (PUMPING, REFRACTION, ELLIPTIC)}
