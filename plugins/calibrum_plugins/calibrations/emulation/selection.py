"""Choose a batch of runs, each where the ones before it leave the most to learn."""

from collections.abc import Callable

import numpy as np

from calibrum import Array
from calibrum_plugins.numerics.kriging import Process


def choose(
    process: Process,
    candidates: Array,
    count: int,
    merit: Callable[[Array], Array] = lambda variances: variances,
    fewest: int = 1,
) -> list[int]:
    """Indices of up to `count` candidates (n, k), greedily by the merit (n,) of their variances.

    After each choice the variances become what they will be once that run is known. It stops
    early, once it has `fewest`, when no merit is above zero.
    """
    joint = process.joint(candidates, candidates)
    variances = np.maximum(joint.diagonal(), 1e-300)
    floor, noise = 1e-4 * variances, process.noise.min()
    open_ = np.ones(len(candidates), dtype=bool)
    factors = np.zeros((min(count, len(candidates)), len(candidates)))
    chosen: list[int] = []
    for factor in factors:
        merits = np.where(open_, merit(np.maximum(variances, floor)), -np.inf)
        if not merits.max() > (0 if len(chosen) >= fewest else -np.inf):
            break
        chosen.append(index := int(merits.argmax()))
        open_ &= (candidates != candidates[index]).any(axis=1)
        column = joint[index] - factors[:, index] @ factors
        factor[:] = column / np.sqrt(max(variances[index], floor[index]) + noise)
        variances = variances - factor**2
    return chosen
