"""Finished studies that between them call for every part of a report."""

import numpy as np
import pytest

import calibrum

UNIT = {"prior": "uniform", "low": 0, "high": 1}
AWKWARD = '<img src=x onerror="document.title=1"> $\\bad{$ & 水/\x01'


@pytest.fixture
def reports_are_written(monkeypatch):
    monkeypatch.delenv("CALIBRUM_NO_REPORT", raising=False)


@pytest.fixture(scope="session")
def awkward():
    """A name that is markup in HTML, broken mathematics in matplotlib, and a path in HDF5."""
    return AWKWARD


@pytest.fixture(scope="session")
def finish(tmp_path_factory):
    def run(**tables):
        out = tmp_path_factory.mktemp("study")
        return calibrum.Study(**tables).run(out, progress=False, report=False, workers=0)

    return run


@pytest.fixture(scope="session")
def calibrated(finish):
    """A decay curve on a budget, whose solver fails at high starts."""
    times = np.linspace(0, 4, 25)

    def decay(start, rate):
        if start > 4:
            raise ValueError(AWKWARD)
        curve = calibrum.Series(start * np.exp(-rate * times), times)
        return {AWKWARD: curve, "half_life": np.log(2) / rate}

    measured = 2 * np.exp(-0.7 * times) + np.random.default_rng(0).normal(0, 0.05, 25)
    return finish(
        parameters={
            "start": {"prior": "uniform", "low": 0, "high": 5},
            "rate": {"prior": "loguniform", "low": 0.1, "high": 3},
        },
        model=decay,
        observations={AWKWARD: {"value": measured, "along": times, "noise": {"sigma": 0.05}}},
        calibration={"budget": 60, "failures": "impossible"},
    )


@pytest.fixture(scope="session")
def propagated(finish):
    """Outputs of 100,000 values on a grid and at scattered points, and a single number."""
    x, y = np.meshgrid(np.linspace(0, 4, 400), np.linspace(0, 2, 250))
    places = np.random.default_rng(0).random((100_000, 2))

    def fields(a, b):
        mesh = calibrum.Series(a * places[:, 0] + b * places[:, 1], places)
        return {"grid": a * np.sin(x) + b * y, "mesh": mesh, "sum": a + 2 * b}

    return finish(
        parameters={"a": UNIT, "b": UNIT},
        model=fields,
        design={"kind": "sobol", "runs": 16},
        surrogate={"kind": "pce"},
        analyses=[
            {"kind": "moments"},
            {"kind": "sobol"},
            {"kind": "density", "outputs": ["sum"]},
            {"kind": "exceedance", "thresholds": [1.0], "outputs": ["grid"], "samples": 500},
        ],
    )


@pytest.fixture(scope="session")
def wide(finish):
    """50 parameters: a field of 48 modes, and two offsets of which only the sum is measured."""
    at = np.linspace(0, 1, 60)
    field = {"prior": "karhunen-loeve", "points": at.tolist(), "sd": 1, "length": 0.2, "modes": 48}

    def forward(k, u, v):
        return {"k": k, "offset": u + v}

    return finish(
        parameters={"k": field, "u": UNIT, "v": UNIT},
        model={"kind": "python", "function": forward, "vectorized": True},
        observations={
            "k": {"value": np.sin(6 * at), "noise": {"sigma": 2.0}},
            "offset": {"value": [1.0], "noise": {"sigma": 0.1}},
        },
        calibration={"sampler": {"kind": "auto", "ess": 400}},
    )


@pytest.fixture(scope="session")
def imperfect(finish):
    """One table with model error, one reduced, and one compared by its features."""
    few, many = np.linspace(0, 1, 10), np.linspace(0, 1, 400)

    def forward(a):
        pulse = a[:, None] * np.exp(-(((many - 0.5) / 0.1) ** 2))
        return {
            "biased": calibrum.Series(a[:, None] * few, few),
            "dense": calibrum.Series(a[:, None] * many, many),
            "pulse": calibrum.Series(pulse, many),
        }

    error = {"kind": "discrepancy", "method": "full", "sigma": 0.02, "amplitude": 0.1}
    noisy = 0.5 * many + np.random.default_rng(0).normal(0, 0.1, 400)
    return finish(
        parameters={"a": {"prior": "uniform", "low": 0.2, "high": 1}},
        model={"kind": "python", "function": forward, "vectorized": True},
        observations={
            "biased": {"value": 0.5 * few + 0.1, "along": few, "noise": error | {"length": 0.5}},
            "dense": {
                "value": noisy,
                "along": many,
                "noise": {"sigma": 0.1},
                "reducer": {"kind": "mutual-information"},
            },
            "pulse": {
                "noise": {"sigma": 0.1},
                "reducer": {"kind": "features", "threshold": 0.05, "measured": {"peak": 0.5}},
            },
        },
        calibration={"sampler": {"kind": "auto", "ess": 400}},
    )
