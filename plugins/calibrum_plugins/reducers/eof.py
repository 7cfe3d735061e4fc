"""Empirical orthogonal functions: the leading singular vectors of centred outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import Array, InputError, Reducer, Reduction, Snapshots, Tree

_VALUES_PER_BLOCK = 2**19


@dataclass(frozen=True)
class Modes(Reduction):
    """A mean (m,), orthonormal modes (r, m), and each mode's share (r,) of the variance."""

    mean: Array
    modes: Array
    shares: Array

    def reduce(self, outputs: Array) -> Array:
        return sum(
            (block @ self.modes[:, part].T for part, block in _centred(outputs, self.mean)),
            start=np.zeros((len(outputs), len(self.modes))),
        )

    def expand(self, reduced: Array) -> Array:
        outputs = reduced @ self.modes
        outputs += self.mean
        return outputs

    def weights(self, at: Array) -> Array:
        return self.modes.T

    def state(self) -> Tree:
        return dict(vars(self))


class Eof(Reducer):
    """Keeps the few spatial or temporal patterns that hold most of an output's variance."""

    variance: float = Field(0.9999, gt=0, le=1)
    """Keep the fewest modes that hold this share of the variance."""
    rank: PositiveInt | None = None
    """Keep this many modes instead, or as many as the runs show if that is fewer."""

    def fit(self, snapshots: Snapshots) -> Modes:
        outputs = snapshots.outputs
        if len(outputs) < 2:
            raise InputError(f"EOFs need at least 2 runs, found {len(outputs)}")
        mean = outputs.mean(axis=0)
        if outputs.shape[1] <= len(outputs):
            _, singular, modes = np.linalg.svd(outputs - mean, full_matrices=False)
            energies = singular**2
            modes = modes[: self._kept(energies)] * (np.ptp(outputs, axis=0) > 0)
        else:
            # The method of snapshots: no copy of the field is made, and only kept modes are formed.
            gram = sum(block @ block.T for _, block in _centred(outputs, mean))
            energies, mixtures = (part[..., ::-1] for part in np.linalg.eigh(gram))
            mixtures = mixtures[:, : self._kept(energies)].T.copy()
            modes = np.hstack([mixtures @ block for _, block in _centred(outputs, mean)])
        # Signs are fixed so that reduced values do not depend on the linear algebra library.
        peaks = modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)]
        modes /= np.copysign(np.linalg.norm(modes, axis=1) + (peaks == 0), peaks)[:, None]
        return Modes(mean, modes, energies[: len(modes)] / (energies.sum() or 1))

    def restore(self, state: Tree) -> Modes:
        return Modes(**state)

    def _kept(self, energies: Array) -> int:
        wanted = self.rank or np.searchsorted(energies.cumsum(), self.variance * energies.sum()) + 1
        return max(1, min(int(wanted), int((energies > 1e-13 * energies[0]).sum())))


def _centred(outputs: Array, mean: Array) -> Iterator[tuple[slice, Array]]:
    step = max(256, _VALUES_PER_BLOCK // max(len(outputs), 1))
    for start in range(0, len(mean), step):
        part = slice(start, start + step)
        yield part, outputs[:, part] - mean[part]
