"""A local plugin file: each kind's template, with faults that its `fault` option switches on."""

import os
import sys
import time
from concurrent import futures
from dataclasses import dataclass, replace

import numpy as np

import calibrum
from calibrum import Options, Series
from calibrum.scaffold.plugins import (
    analysis,
    calibration,
    design,
    executor,
    model,
    noise,
    prior,
    reader,
    reducer,
    stage,
    surrogate,
)


class Faulty(Options):
    fault: str = ""
    """What it gets wrong."""


class Prior(Faulty, prior.Triangular):
    """Faulty."""

    def log_density(self, x):
        density = super().log_density(x)
        if self.fault == "leaks":
            return np.maximum(density, -50)
        return density + 0.01 * (self.fault == "unnormalised")

    def quantile(self, level):
        if self.fault == "flattens":
            level = level.ravel()
        return super().quantile(level**1.01 if self.fault == "wrong quantile" else level)

    def from_normal(self, score):
        return super().from_normal(-score if self.fault == "mirrored" else score)

    def value(self, coordinates):
        return super().value(coordinates) * (2 if self.fault == "one way" else 1)


class Design(Faulty, design.Antithetic):
    """Faulty."""

    def points(self, prior, rng):
        if self.fault == "unseeded":
            rng = np.random.default_rng()
        if self.fault == "per process":
            rng = np.random.default_rng(os.getpid())
        if self.fault == "unit cube":
            return rng.random((self.runs, prior.dimension))
        if self.fault == "diagonal":
            return prior.from_unit(rng.random((self.runs, 1)).repeat(prior.dimension, axis=1))
        return super().points(
            calibrum.Prior(prior.marginals) if self.fault == "independent" else prior, rng
        )

    def lay_out(self, prior, evaluate, rng):
        layout = super().lay_out(prior, evaluate, rng)
        if self.fault == "trusts runs":
            return replace(layout, points=layout.points + 0 * evaluate(layout.points)[:, :1])
        return layout


@dataclass(frozen=True)
class Predictor(surrogate.QuadraticPredictor):
    fault: str
    y: np.ndarray

    def predict(self, points):
        predicted = super().predict(points)
        return predicted + (self.fault == "batch") * 1e-3 * predicted.std(axis=0)

    def held_out(self):
        return self.y if self.fault == "flattering" else None

    def variance(self, points):
        return 0 * self.predict(points) if self.fault == "sure" else None

    def state(self):
        return {"mean": self.mean, "coefficients": self.coefficients}


class Surrogate(Faulty, surrogate.Quadratic):
    """Faulty."""

    def learn(self, prior, x, y):
        learnt = super().learn(prior, x, y.round(3) if self.fault == "units" else y)
        return Predictor(**vars(learnt), fault=self.fault, y=y)

    def restore(self, prior, state):
        mean = state["mean"].astype("f2" if self.fault == "lossy" else float).astype(float)
        return Predictor(prior, mean, state["coefficients"], self.fault, None)


@dataclass(frozen=True)
class Reduction(reducer.Coefficients):
    fault: str

    def reduce(self, outputs):
        reduced = super().reduce(outputs)
        if self.fault == "batch":
            return reduced - reduced.mean(axis=0)
        return 0 * reduced if self.fault == "blind" else reduced

    def weights(self, at):
        return super().weights(at) * (2 if self.fault == "weights" else 1)

    def expand(self, reduced):
        return super().expand(reduced[:, ::-1] if self.fault == "expand" else reduced)

    def state(self):
        return {"basis": self.basis[::-1] if self.fault == "state" else self.basis}


class Reducer(Faulty, reducer.Polynomial):
    """Faulty."""

    def fit(self, snapshots):
        return Reduction(super().fit(snapshots).basis, self.fault)

    def restore(self, state):
        return Reduction(state["basis"], self.fault)


class Misfit(noise.ProportionalMisfit):
    def log_likelihood(self, predicted, values):
        if self.noise.fault == "no log sigma":
            return -0.5 * (self.whiten(predicted, values) ** 2 + np.log(2 * np.pi)).sum(axis=1)
        if self.noise.fault == "first sigma":
            values = {name: value[:1] for name, value in values.items()}
        found = super().log_likelihood(predicted, values)
        return np.nan_to_num(found) if self.noise.fault == "hides nan" else found

    def simulate(self, predicted, values, rng):
        errors = super().simulate(predicted, values, rng) - predicted
        if self.noise.fault == "correlated":
            errors[:, 1] = errors[:, 0]
        return predicted + errors * (1.3 if self.noise.fault == "too wide" else 1)

    def on_basis(self, offset, basis):
        return super().on_basis(offset, -basis if self.noise.fault == "basis" else basis)


class Noise(Faulty, noise.Proportional):
    """Faulty."""

    def bind(self, measurements):
        return Misfit(self, measurements)


class Calibration(Faulty, calibration.Importance):
    """Faulty."""

    def calibrate(self, problem, rng):
        if self.fault == "overspends":
            problem.evaluate(problem.inputs.sample(1, rng))
        posterior = super().calibrate(problem, rng)
        draws = posterior.chains.flat
        if self.fault == "too narrow":
            points, weights = posterior.chains.points, posterior.chains.weights
            return replace(posterior, chains=calibrum.Draws(points, weights**2))
        if self.fault == "wrong prediction":
            return replace(posterior, predict=lambda inputs: problem.evaluate(inputs) + 1)
        if self.fault == "trusts runs" and problem.evaluate.usage.failed_calls:
            draws[0] = np.nan
        return replace(posterior, exact=False) if self.fault == "no evidence" else posterior


class Stage(Faulty, stage.Scenario):
    """Faulty."""

    def run(self, context):
        if self.fault == "ignores variant":
            return stage.Scenario(draws=self.draws, output=self.output).run(context)
        found = super().run(context)
        if self.fault == "clock":
            return found | calibrum.Findings({"time": time.time()})
        return replace(found, exact=False) if self.fault == "no evidence" else found


class Analysis(Faulty, analysis.TailMean):
    """Faulty."""

    def analyse(self, response, rng):
        if self.fault == "sorts in place":
            response.values.sort(axis=0)
        if self.fault == "misaligned" and not response.ok.all():
            response = replace(response, values=0 * response.values)
        if self.fault == "ignores spread" and response.surrogate:
            return calibrum.Statistics({"mean": response.values.mean(axis=0)})
        found = super().analyse(response, rng)
        if self.fault == "constant":
            spread = response.values.std(axis=0)
            return calibrum.Statistics({"mean": found.maps["mean"] * np.mean(spread / spread)})
        return found


class Reader(Faulty, reader.KeyValueLog):
    """Faulty."""

    def parse(self, path):
        if self.fault == "caches":
            path.with_suffix(".cache").touch()
        if self.fault == "fragile":
            path.read_bytes().split(b"=")[2]
        if self.fault == "gullible" and b"level" not in path.read_bytes():
            return Series([0.0])
        series = super().parse(path)
        return Series(series.along, series.values) if self.fault == "swapped" else series


class Model(Faulty, model.Reservoir):
    """Faulty."""

    def setup(self):
        return []

    def run(self, values, context):
        context.state.append(values)
        if self.fault == "one process" and "_pytest" not in sys.modules:
            raise OSError("the licence is for one process")
        if self.fault == "remembers":
            values = context.state[0]
        return super().run(
            {**values, "rate": 1} if self.fault == "ignores rate" else values, context
        )

    def identity(self):
        return super().identity() | {"made": time.perf_counter_ns() * (self.fault == "clock")}


class Threads(futures.ThreadPoolExecutor):
    def submit(self, function, *arguments):
        done = super().submit(function, *arguments)
        return super().submit(lambda: None if done.exception() else done.result())


class Executor(Faulty, executor.Background):
    """Faulty."""

    def start(self, model, scratch):
        return Threads(1) if self.fault == "swallows" else futures.ThreadPoolExecutor(1)


class Undocumented(design.Antithetic):
    secret: int = 1


class Drifting(design.Antithetic):
    """Its options change each time they are read."""

    def model_post_init(self, context):
        vars(self)["runs"] += 2


class Unregistered(design.Antithetic):
    """No hook offers it."""


def offering(cls, **others):
    return calibrum.hookimpl(lambda: {"faulty": cls, **others})


calibrum_analyses = offering(Analysis)
calibrum_calibrations = offering(Calibration)
calibrum_designs = offering(Design, undocumented=Undocumented, drifting=Drifting)
calibrum_executors = offering(Executor)
calibrum_models = offering(Model)
calibrum_noise = offering(Noise)
calibrum_priors = offering(Prior)
calibrum_readers = offering(Reader)
calibrum_reducers = offering(Reducer)
calibrum_stages = offering(Stage)
calibrum_surrogates = offering(Surrogate)
