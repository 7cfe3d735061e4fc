"""Where the solver works, as far as the runs so far tell."""

import numpy as np

from calibrum import Array, Region
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.numerics.kernels import squared_distances


class Territory:
    """A nearest-neighbour map of failure, with distances in the posterior's own sds.

    If failure means an impossible point, the nearest run decides. Otherwise a place is given up
    only when the two nearest runs both failed, so that a stray crash costs nothing.
    """

    def __init__(self, ledger: Ledger, draws: Array, impossible: bool) -> None:
        """`draws` (n, k) are the latest posterior draws of the inputs."""
        self._prior, self._draws = ledger.problem.inputs, draws
        self._failed_inputs, self._needed = ledger.inputs[~ledger.ok], 1 if impossible else 2
        self._good_inputs = ledger.inputs[ledger.ok]
        self._spread = np.maximum(self._prior.to_scaled(draws).std(axis=0), 1e-12)
        self._good, self._failed = (self._place(ledger.inputs[w]) for w in (ledger.ok, ~ledger.ok))

    def lost(self, inputs: Array) -> Array:
        """At which inputs (n,) the solver is expected to fail."""
        if len(self._failed) < self._needed:
            return np.zeros(len(inputs), dtype=bool)
        good, failed = self._distances(self._place(inputs))
        return failed < good

    def frontier(self, inputs: Array, count: int) -> tuple[float, Array]:
        """The share of inputs (n, k) that could be on either side, and some that would tell."""
        if not len(self._failed):
            return 0.0, inputs[:0]
        places = self._place(inputs)
        good, failed = self._distances(places)
        unsure = failed < 2 * good
        gaps = np.where(unsure, good * good / np.maximum(failed, good), 0)
        chosen: list[int] = []
        while len(chosen) < count and gaps.max() > 0:
            chosen.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.linalg.norm(places - places[chosen[-1]], axis=1) / 2)
        return float(unsure.mean()), inputs[chosen]

    def probes(self, rng: np.random.Generator) -> Array:
        """Inputs beside the unexplained failures, to tell a stray crash from a failing region.

        There are none once three runs have failed in one place.
        """
        region = Region(self._prior, self._draws)
        places = self._place(region.unexplained(self._failed_inputs, self._good_inputs))
        if (np.sum(squared_distances(places, self._failed) < Region.BESIDE**2, axis=1) >= 3).any():
            return self._draws[:0]
        inward = self._place(self._draws[rng.integers(len(self._draws), size=len(places))]) - places
        steps = (
            inward
            * Region.BESIDE
            / 3
            / np.maximum(np.linalg.norm(inward, axis=1, keepdims=True), 1)
        )
        return self._prior.from_scaled((places + steps) * self._spread)

    def _place(self, inputs: Array) -> Array:
        return self._prior.to_scaled(inputs) / self._spread

    def _distances(self, places: Array) -> tuple[Array, Array]:
        """From each place to the nearest success, and to the failure that decides."""
        rank = min(self._needed, len(self._failed)) - 1
        failed = np.partition(squared_distances(places, self._failed), rank, axis=1)[:, rank]
        return np.sqrt(squared_distances(places, self._good).min(axis=1)), np.sqrt(failed)
