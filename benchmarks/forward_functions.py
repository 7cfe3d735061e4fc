"""Standard test functions of the unit cube, and a timer, for the forward benchmarks."""

import time

import numpy as np

import calibrum


def timed(work, repeats=1):
    """The result of `work()`, and the least CPU time that it took."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def unit_cube(dimension):
    uniform = {"prior": "uniform", "low": 0, "high": 1}
    return calibrum.Prior({f"x{i}": uniform for i in range(dimension)})


def relative_error(predicted, truth):
    return np.sqrt(
        np.mean((np.reshape(predicted, truth.shape) - truth) ** 2) / truth.var(axis=0).mean()
    )


def _stretch(unit, bounds):
    low, high = np.transpose(bounds)
    return (low + unit * (high - low)).T


def ishigami(unit):
    x = _stretch(unit, [(-np.pi, np.pi)] * 3)
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def g_function(unit):
    a = np.arange(unit.shape[1]) ** 2 / 2
    return np.prod((np.abs(4 * unit - 2) + a) / (1 + a), axis=1)


def borehole(unit):
    rw, r, tu, hu, tl, hl, length, kw = _stretch(
        unit,
        [
            *[(0.05, 0.15), (100, 50000), (63070, 115600), (990, 1110)],
            *[(63.1, 116), (700, 820), (1120, 1680), (9855, 12045)],
        ],
    )
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def piston(unit):
    mass, area, volume, k, pressure, ambient, gas = _stretch(
        unit,
        [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)],
    )
    force = pressure * area + 19.62 * mass - k * volume / area
    work = pressure * volume * ambient / gas
    swept = area / (2 * k) * (np.sqrt(force**2 + 4 * k * work) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * work / swept**2))


def wing_weight(unit):
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = _stretch(
        unit,
        [
            *[(150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)],
            *[(0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)],
        ],
    )
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def circuit(unit):
    b1, b2, rf, c1, c2, gain = _stretch(
        unit, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)]
    )
    load = gain * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * load + 11.35 * rf + 0.74 * rf * load / c1) / (load + rf)


def diffusion(unit, sensors=100):
    """-(k u')' = 10 on (0, 1) with u = 0 at both ends, and log k a cosine series in the inputs."""
    cells = (np.arange(2 * sensors + 2) + 0.5) / (2 * sensors + 2)
    orders = np.arange(unit.shape[1])[:, None]
    resistance = np.exp(-(2 * unit - 1) @ (0.7 * np.cos(np.pi * orders * cells) / (1 + orders)))
    flux = (resistance @ cells / resistance.sum(axis=1))[:, None] - cells
    return 10 * np.cumsum(flux * resistance, axis=1)[:, 1:-1:2] / len(cells)
