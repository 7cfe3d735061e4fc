"""The Ishigami function, a standard test of sensitivity analysis."""

from math import sin


def ishigami(x1, x2, x3):
    return {"y": sin(x1) + 7 * sin(x2) ** 2 + 0.1 * x3**4 * sin(x1)}
