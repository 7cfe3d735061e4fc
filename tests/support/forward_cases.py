"""Models with known answers, and a short way to run a forward study on them."""

import numpy as np

import calibrum


def uniform(low=0.0, high=1.0):
    return {"prior": "uniform", "low": low, "high": high}


def cube(dimension, low=0.0, high=1.0):
    return {f"x{i + 1}": uniform(low, high) for i in range(dimension)}


NORMAL = {"prior": "normal", "mean": 0, "sd": 1}
ISHIGAMI_INPUTS = cube(3, -np.pi, np.pi)
_PARTS = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
ISHIGAMI_SD = np.sqrt(_PARTS.sum())
_ONE, _TWO, ISHIGAMI_PAIR = _PARTS / _PARTS.sum()
ISHIGAMI_FIRST = {"x1": _ONE, "x2": _TWO, "x3": 0}
ISHIGAMI_TOTAL = {"x1": _ONE + ISHIGAMI_PAIR, "x2": _TWO, "x3": ISHIGAMI_PAIR}


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def runs_of(function, parameters, count, seed=0, design="sobol"):
    prior = calibrum.Prior(parameters)
    x = calibrum.create("design", design, runs=count).points(prior, np.random.default_rng(seed))
    return prior, x, function(x)


def fit(function, parameters, count, kind="pce", seed=0, **options):
    return calibrum.create("surrogate", kind, **options).fit(
        *runs_of(function, parameters, count, seed)
    )


def true_error(fitted, function):
    x = fitted.prior.sample(4000, np.random.default_rng(99))
    y = function(x).reshape(len(x), -1)
    return np.sqrt(np.mean((fitted.predict(x) - y) ** 2, axis=0).sum() / y.var(axis=0).sum())


def analyse(kind, subject, **options):
    return calibrum.create("analysis", kind, **options).of(subject)


def study(function, parameters, design, analyses=(), along=None, **tables):
    """A study of `function`, which maps points (n, d) to the output `y`."""

    def model(**values):
        y = function(np.column_stack([values[name] for name in parameters]))
        return {"y": y if along is None else calibrum.Series(y, along)}

    return calibrum.Study(
        parameters=parameters,
        model={"kind": "python", "function": model, "vectorized": True},
        design=design,
        analyses=list(analyses),
        **tables,
    )
