"""Empirical orthogonal functions: the leading singular vectors of centred outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveInt

from calibrum import IN_CACHE, Array, InputError, Reducer, Reduction, Snapshots, Tree, batches

_LARGE_FIELD = 4_000_000
_NEGLIGIBLE = 1e-13
"""A mode with less than this share of the largest one's variance may be round-off."""


@dataclass(frozen=True)
class Modes(Reduction):
    """A mean (m,), orthonormal modes (r, m), and each mode's share (r,) of the variance."""

    mean: Array
    modes: Array
    shares: Array
    gram: Array | None = None
    """The inner products (n, n) of the centred runs, if the modes came from them."""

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
        return {"mean": self.mean, "modes": self.modes, "shares": self.shares}

    def held_out_loss(self, outputs: Array, folds: Array) -> Array | None:
        """The mean square (m,) of what the modes of the other folds miss of each run.

        Each residual is a mixture of the runs, which `gram` alone determines. For a large field a
        few random sums of the residuals spread their exact total over the m values.
        """
        if self.gram is None:
            return None
        count, rank = len(outputs), len(self.modes)
        mixtures = np.eye(count)
        for unseen in (folds == fold for fold in np.unique(folds)):
            centred = np.eye(count) - ~unseen / np.sum(~unseen)
            seen, held = centred[~unseen], centred[unseen]
            energies, axes = np.linalg.eigh(seen @ self.gram @ seen.T)
            kept = np.flatnonzero(energies > _NEGLIGIBLE * energies[-1])[-rank:]
            modes = (axes[:, kept] / np.sqrt(energies[kept])).T @ seen
            mixtures[unseen] = held - held @ self.gram @ modes.T @ modes
        total = max(float(np.vdot(mixtures @ self.gram, mixtures)), 0) / count
        if outputs.size > _LARGE_FIELD:
            mixtures = np.random.default_rng(0).standard_normal((32, count)) @ mixtures
        squares = [np.square(mixtures @ b).sum(axis=0) for _, b in _centred(outputs, self.mean)]
        lost = np.concatenate(squares)
        return lost * total / (lost.sum() or 1)


class Eof(Reducer):
    """Keeps the few spatial or temporal patterns that hold most of an output's variance."""

    variance: float = Field(default=0.9999, gt=0, le=1)
    """Keep the fewest modes that hold this share of the variance."""
    rank: PositiveInt | None = None
    """Keep this many modes instead, or as many as the runs show if that is fewer."""

    def fit(self, snapshots: Snapshots) -> Modes:
        outputs = snapshots.outputs
        if len(outputs) < 2:
            raise InputError(f"EOFs need at least 2 runs, found {len(outputs)}")
        mean, gram = outputs.mean(axis=0), None
        if outputs.shape[1] <= len(outputs):
            _, singular, modes = np.linalg.svd(outputs - mean, full_matrices=False)
            energies = singular**2
            modes = modes[: self._kept(energies)] * (np.ptp(outputs, axis=0) > 0)
        else:
            # The method of snapshots: no copy of the field is made, and only kept modes are formed.
            gram = np.zeros((len(outputs), len(outputs)))
            for _, block in _centred(outputs, mean):
                gram += block @ block.T
            energies, mixtures = (part[..., ::-1] for part in np.linalg.eigh(gram))
            mixtures = mixtures[:, : self._kept(energies)].T.copy()
            modes = np.hstack([mixtures @ block for _, block in _centred(outputs, mean)])
        # Signs are fixed so that reduced values do not depend on the linear algebra library.
        peaks = modes[np.arange(len(modes)), np.abs(modes).argmax(axis=1)]
        modes /= np.copysign(np.where(peaks == 0, 1, np.linalg.norm(modes, axis=1)), peaks)[:, None]
        return Modes(mean, modes, energies[: len(modes)] / (energies.sum() or 1), gram)

    def restore(self, state: Tree) -> Modes:
        return Modes(**state)

    def _kept(self, energies: Array) -> int:
        wanted = self.rank or np.searchsorted(energies.cumsum(), self.variance * energies.sum()) + 1
        return max(1, min(int(wanted), int((energies > _NEGLIGIBLE * energies[0]).sum())))


def _centred(outputs: Array, mean: Array) -> Iterator[tuple[slice, Array]]:
    for part in batches(len(mean), len(outputs), 2 * IN_CACHE, fewest=256):
        yield part, outputs[:, part] - mean[part]
