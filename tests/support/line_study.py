"""A straight line with a normal posterior, a solver that logs its runs, and strangers' plugins."""

from typing import Any, ClassVar

import numpy as np

import calibrum

TIMES = np.linspace(0, 1, 6)
DESIGN = np.column_stack([np.ones(6), TIMES])
DATA = np.array([1.05, 1.32, 1.85, 2.17, 2.66, 2.96])
SIGMA = 0.1
COVARIANCE = np.linalg.inv(np.eye(2) / 4 + DESIGN.T @ DESIGN / SIGMA**2)
MEAN, SD = COVARIANCE @ DESIGN.T @ DATA / SIGMA**2, np.sqrt(COVARIANCE.diagonal())
NORMAL = {"prior": "normal", "mean": 0, "sd": 2}
QUICK = {"kind": "auto", "ess": 1000}


class Line:
    """Studies of y = a + b t in one folder. `runs` counts what the solver itself has logged."""

    def __init__(self, folder):
        self.out, self.log = folder / "study.out", folder / "runs.log"
        self.log.touch()

    @property
    def runs(self):
        return len(self.log.read_text().splitlines())

    def model(self, function=None, **options):
        log = str(self.log)

        def logged(a, b, gain):
            with open(log, "a") as file:  # noqa: PTH123
                print(a, b, gain, file=file)
            return (function or line)(a, b, gain)

        return {"kind": "python", "function": logged, **options}

    def study(self, **tables):
        usual = {
            "parameters": {"a": NORMAL, "b": NORMAL, "gain": 1},
            "model": self.model(),
            "observations": {"y": {"value": DATA, "noise": {"sigma": SIGMA}}},
            "campaign": {"workers": 0},
        }
        return calibrum.Study(**usual | tables)

    def run(self, **tables):
        self.result = self.study(**tables).run(self.out, progress=False)
        return self.result.summary()


def line(a, b, gain):
    return {"y": gain * (a + b * TIMES), "end": gain * (a + b)}


def assert_right(summary):
    found = np.array([[summary["posterior"][name][key] for name in "ab"] for key in ("mean", "sd")])
    assert np.abs((found - [MEAN, SD]) / SD).max() < calibrum.Limits.SHIFT


class Scripted(calibrum.Calibration):
    """A calibration that is a function of the problem and the random generator."""

    script: Any

    def calibrate(self, problem, rng):
        return self.script(problem, rng)


class ScriptedStage(calibrum.Stage):
    """A stage that is a function of its context and its variant."""

    script: Any
    variant: calibrum.Variant = calibrum.Variant()

    def run(self, context):
        return self.script(context, self.variant)


class AfterCalibration(ScriptedStage):
    needs_posterior: ClassVar[bool] = True


def true_draws(rng, count=2000):
    return calibrum.Draws(rng.multivariate_normal(MEAN, COVARIANCE, count))


def true_log_likelihood(points):
    return -0.5 * np.sum((points @ DESIGN.T - DATA) ** 2, axis=1) / SIGMA**2


def forecast(context, variant):
    """Runs a hundred posterior draws through the variant."""
    inputs = context.rng.permutation(context.posterior.inputs)[:100]
    end = context.evaluate.variant(variant).run(inputs).output("end").values
    return calibrum.Findings({"end": np.nanmean(end)}, {"end": end}, exact=True)
