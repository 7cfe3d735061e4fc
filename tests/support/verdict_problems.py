"""Problems that try to fool a calibration's verdict, with references that use no Calibrum code.

A reference is a fine grid for one or two inputs, and importance sampling about the known modes for
more. The problems marked `held_out` play no part in choosing the algorithm's constants.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special, stats

from problems import ReferenceProblem

T = np.linspace(0.1, 3, 12)


@dataclass(frozen=True)
class VerdictProblem(ReferenceProblem):
    traits: str = ""
    modes: tuple = ()
    held_out: bool = False

    @property
    def smooth(self):
        """Whether an ample budget is expected to give a right and verified posterior."""
        return not any(word in self.traits for word in ("kinked", "discontinuous", "narrow peak"))

    @cached_property
    def reference(self):
        points, log_weights = self._grid() if len(self.parameters) <= 2 else self._importance()
        weights = special.softmax(log_weights)
        assert 1 / (weights @ weights) > 500
        means = weights @ points
        sds = np.sqrt(weights @ (points - means) ** 2)
        return {
            n: {"mean": m, "sd": s} for n, m, s in zip(self.parameters, means, sds, strict=True)
        }

    @cached_property
    def _marginals(self):
        return [
            stats.norm(p["mean"], p["sd"])
            if p["prior"] == "normal"
            else stats.uniform(p["low"], p["high"] - p["low"])
            if p["prior"] == "uniform"
            else stats.loguniform(p["low"], p["high"])
            for p in self.parameters.values()
        ]

    def _residuals(self, points):
        columns = dict(zip(self.parameters, points.T, strict=True))
        return (self.function(**columns)["y"] - self.observed) / self.noise["sigma"]

    def _log_likelihood(self, points):
        blocks = np.array_split(points, 1 + len(points) // 20_000)
        return np.concatenate([-0.5 * (self._residuals(b) ** 2).sum(axis=1) for b in blocks])

    def _grid(self):
        """Cells of equal prior mass over the whole prior, then over the box that has the mass."""
        cells = 200_000 if len(self.parameters) == 1 else 1000
        box = np.tile([[0.0], [1.0]], len(self.parameters))
        for _ in range(2):
            levels = box[0] + (np.arange(cells)[:, None] + 0.5) / cells * (box[1] - box[0])
            axes = [m.ppf(u) for m, u in zip(self._marginals, levels.T, strict=True)]
            points, levels = (
                np.stack(np.meshgrid(*a), axis=-1).reshape(-1, len(axes)) for a in (axes, levels.T)
            )
            log_weights = self._log_likelihood(points)
            live = levels[log_weights > log_weights.max() - 40]
            box = np.clip([live.min(axis=0) - 2 / cells, live.max(axis=0) + 2 / cells], 0, 1)
        return points, log_weights

    def _importance(self):
        """Student-t proposals in normal scores, from Laplace fits and then from their own draws."""
        rng = np.random.default_rng(0)

        def points_of(scores):
            levels = special.ndtr(np.clip(scores, -8, 8))
            return np.column_stack(
                [m.ppf(u) for m, u in zip(self._marginals, levels.T, strict=True)]
            )

        proposals = []
        for mode in self.modes:
            start = special.ndtri([m.cdf(x) for m, x in zip(self._marginals, mode, strict=True)])
            fit = optimize.least_squares(
                lambda z: np.r_[self._residuals(points_of(z[None]))[0], z], start
            )
            proposals.append(stats.multivariate_t(fit.x, np.linalg.inv(fit.jac.T @ fit.jac), df=5))
        for count in (20_000, 20_000, 200_000):
            parts = [proposal.rvs(count, random_state=rng) for proposal in proposals]
            scores = np.concatenate(parts)
            points = points_of(scores)
            log_weights = self._log_likelihood(points) - 0.5 * (scores**2).sum(axis=1)
            log_weights -= special.logsumexp([p.logpdf(scores) for p in proposals], axis=0)
            proposals = [
                stats.multivariate_t(w @ part, np.cov(part.T, aweights=w), df=5)
                for part, w in zip(
                    parts, special.softmax(log_weights.reshape(len(parts), -1), axis=1), strict=True
                )
            ]
        return points, log_weights


SUITE = {}


def problem(traits, priors, modes, sigma, held_out=False, bias=0.0):
    """Register f(columns (n, 1)...) -> (n, m), with noisy data made at the first of the modes."""

    def register(model):
        def function(**values):
            return {"y": model(*(np.asarray(v)[:, None] for v in values.values()))}

        parameters = {f"x{i}": prior for i, prior in enumerate(priors)}
        clean = model(*np.array(modes[0], float)[:, None, None])[0]
        errors = np.random.default_rng(list(model.__name__.encode())).standard_normal(len(clean))
        observed = clean + bias + sigma * errors
        SUITE[model.__name__] = VerdictProblem(
            model.__name__,
            parameters,
            function,
            observed,
            {"sigma": sigma},
            traits,
            modes,
            held_out,
        )

    return register


def flat(low, high):
    return {"prior": "uniform", "low": low, "high": high}


def decades(low, high):
    return {"prior": "loguniform", "low": low, "high": high}


NORMAL = {"prior": "normal", "mean": 0, "sd": 1}


def mixing(rows, columns):
    return np.random.default_rng([rows, columns]).standard_normal((rows, columns)) / np.sqrt(rows)


@problem("one observation", [NORMAL], [[3.5]], 0.05)
def saturating(q):
    return np.exp(np.tanh(q / 2))


@problem("curved", [flat(-3, 3), flat(-2, 6)], [[0.2, 0.3]], 0.2)
def banana(a, b):
    return np.hstack([0.3 * a, b - a**2])


@problem("two symmetric modes", [flat(-2, 2), flat(0, 2)], [[1.1, 0.8]], 0.02)
def mirror(a, b):
    return np.exp(-b * T) * a**2 + np.sin(a**2 * T / 3)


@problem("two symmetric modes", [decades(0.1, 10)] * 2, [[0.5, 3]], 0.01)
def two_rates(a, b):
    return np.exp(-a * T) + np.exp(-b * T)


@problem(
    "two symmetric modes",
    [flat(-3, 3), flat(0.5, 3), flat(-1, 1), flat(0.2, 2)],
    [[1.2, 1.5, 0.3, 1], [-1.2, 1.5, 0.3, 1]],
    0.003,
)
def buried_source(side, depth, centre, strength):
    along = np.linspace(-3, 3, 15)
    return np.hstack(
        [
            strength / np.sqrt((along - centre) ** 2 + side**2 + (depth - z) ** 2 + 0.3)
            for z in (0, 1)
        ]
    )


@problem("three unequal modes", [flat(-4, 4)], [[0.4]], 0.05)
def ripple(a):
    return np.sin(1.3 * a) + 0.004 * a * T


@problem("many local optima", [flat(1, 8), flat(0, 1)], [[5.5, 0.3]], 0.05)
def oscillator(rate, damping):
    return np.exp(-damping * T) * np.cos(rate * T)


@problem(
    "against a bound, badly scaled",
    [flat(0, 1e-9), flat(1e6, 5e6), decades(1e-3, 1e3)],
    [[1e-12, 2e6, 2]],
    0.01,
)
def scales(a, b, c):
    return 1e9 * a * T**2 / 5 + b / 2e6 * np.exp(-T / (0.2 + c / (1 + 0.3 * c)))


@problem("cannot fit", [flat(0, 3), flat(0.1, 3)], [[1.5, 1]], 0.02, bias=0.3 * np.sin(5 * T))
def misfit(a, b):
    return a * np.exp(-b * T)


@problem("kinked", [flat(-2, 2), flat(-2, 2)], [[0.45, 0.5]], 0.1)
def hinge(a, b):
    return np.maximum(a, b) * T / 2 + 0.4 * (a + b) * np.cos(2 * T)


@problem("kinked, with a plateau", [flat(0, 10), flat(0, 2)], [[1.85, 1]], 0.1)
def plateau(a, b):
    return np.minimum(a, 2) * np.exp(-T / 2) + b * T / 3


@problem("discontinuous", [flat(-1, 1), flat(-1, 1)], [[0.17, 0.1]], 0.1)
def step(a, b):
    return a * np.sin(T) + b * np.cos(T) + 0.07 * (a + 0.3 * b > 0.22)


@problem("narrow peak in a wide prior", [flat(-50, 50), flat(0.5, 2)], [[17, 1.2]], 0.02)
def plume(where, strength):
    return strength / (1 + ((where - 15 - T) / 1.5) ** 2)


@problem("blows up", [flat(-3, 12), flat(0.1, 3)], [[-0.5, 1]], 0.02)
def growth(rate, start):
    return start * np.exp(rate * T)


@problem("30 inputs", [NORMAL] * 30, [np.full(30, 0.4)], 0.1)
def thirty(*q):
    mixed = np.hstack(q) / np.arange(1, 31) ** 0.7 @ mixing(30, 25) * 3
    return mixed + 0.1 * mixed**2


@problem("curved", [decades(0.1, 10), decades(0.1, 10), flat(0, 1)], [[2, 1.5, 0.2]], 0.02, True)
def monod(top, half, base):
    return top * T / (half + T) + base


@problem("four symmetric modes", [flat(-2, 2)] * 2, [[0.9, 1.3]], 0.03, True)
def quadrants(a, b):
    return np.sqrt(1 + a**2 * T) + b**2 * np.exp(-T)


@problem(
    "two symmetric modes",
    [flat(0, 3), flat(0, 3), flat(0.3, 1.2)],
    [[0.8, 2.1, 0.6], [2.1, 0.8, 0.6]],
    0.03,
    True,
)
def two_bumps(a, b, width):
    return np.exp(-(((T - a) / width) ** 2)) + np.exp(-(((T - b) / width) ** 2))


@problem("8 inputs", [NORMAL] * 8, [np.linspace(-1, 1, 8)], 0.03, True)
def network(*q):
    return np.tanh(0.6 * np.hstack(q) @ mixing(8, 14))


@problem("kinked", [flat(0, 3), flat(0.2, 3), flat(-1, 1)], [[1.42, 1, 0]], 0.06, True)
def breakpoint_(where, slope, base):
    return base + slope * np.maximum(T - where, 0)


@problem("discontinuous", [flat(0, 3), flat(0, 2)], [[1.6, 0.35]], 0.15, True)
def front(where, height):
    return height * (where > T) + 0.1 * where


@problem("narrow peak in a wide prior", [flat(-20, 20)] * 2, [[7, -4]], 0.01, True)
def anomaly(east, north):
    angles = np.arange(6) * np.pi / 3
    return 1 / (1 + (east - 6 - 2 * np.cos(angles)) ** 2 + (north + 5 - 2 * np.sin(angles)) ** 2)
