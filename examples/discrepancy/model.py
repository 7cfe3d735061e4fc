"""A model that cannot reproduce the truth, y = x, for any theta."""

import numpy as np

from calibrum import Series

x = np.linspace(0, 1, 91)


def forward(theta):
    theta = np.asarray(theta)[..., None]
    return {"y": Series(x * np.sin(2 * theta * x) + (x + 0.15) * (1 - theta), along=x)}
