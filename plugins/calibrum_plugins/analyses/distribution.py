"""Quantiles and densities."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import bdtr

from calibrum import Array, Response, Statistics, Tree, varies
from calibrum_plugins.analyses.levels import level_doubts
from calibrum_plugins.analyses.sampling import SamplingAnalysis, Z, with_intervals


class Quantiles(SamplingAnalysis):
    """Quantiles, with confidence intervals that hold for any distribution."""

    levels: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        default=[0.05, 0.5, 0.95], min_length=1
    )
    """Probabilities. The level 0.05 is reported as `q05`, and 0.975 as `q97.5`."""

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        ensemble = response.draws(rng, self.samples)[1]
        count = len(ensemble)
        # How many draws fall below a quantile is binomial, which bounds it by two of them.
        bounds = {
            level: np.searchsorted(bdtr(np.arange(count + 1), count, level), [0.025, 0.975])
            for level in self.levels
        }

        def of_block(block: Array) -> Tree:
            block.sort(axis=1)
            missing = np.full(len(block), np.nan)
            found = {}
            for level, (low, high) in bounds.items():
                rank, part = divmod(level * (count - 1), 1)
                below, above = block[:, int(rank)], block[:, int(rank) + 1]
                found[_label(level)] = (
                    below + part * (above - below),
                    block[:, low - 1].copy() if low > 0 else missing,
                    block[:, high].copy() if high < count else missing,
                )
            return with_intervals(**found)

        maps = ensemble.map(of_block)
        labels = list(map(_label, self.levels))
        found = np.array([maps[label] for label in labels])
        doubts = level_doubts(response, labels, found, np.c_[self.levels])
        return Statistics(maps, doubts=tuple(doubts))


def _label(level: float) -> str:
    prefix = "q0" if level < 0.1 else "q"
    return f"{prefix}{100 * level:.10g}"


class Density(SamplingAnalysis):
    """A Gaussian kernel estimate of the probability density, with Silverman's bandwidth."""

    points: int = Field(default=128, ge=16, le=4096)
    """The number of values at which the density is given."""

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        return Statistics(response.draws(rng, self.samples)[1].map(self._of_block))

    def _of_block(self, block: Array) -> Tree:
        sites, count = block.shape
        block.sort(axis=1)
        # One draw far out in a tail must not coarsen the grid for all the others.
        tail, quarter = count // 2000, count // 4
        sd, spread = block.std(axis=1), (block[:, -1 - quarter] - block[:, quarter]) / 1.34
        moving = varies(block[:, 0], sd**2)
        width = 0.9 * count**-0.2 * np.where(spread > 0, np.minimum(sd, spread), sd)
        width = np.where(moving, width, 1)
        start = block[:, tail] - 4 * width
        step = (block[:, -1 - tail] + 4 * width - start) / (self.points - 1)

        position = np.clip((block - start[:, None]) / step[:, None], -1, self.points)
        cell, length = np.floor(position), 2 * self.points
        index = (cell.astype(int) + 1 + length * np.arange(sites)[:, None]).ravel()
        share = (position - cell).ravel()
        masses = np.bincount(index, 1 - share, sites * length)
        masses += np.bincount(index + 1, share, sites * length)
        offsets = np.fft.fftfreq(length, 1 / length)
        kernel = np.exp(-0.5 * (offsets * (step / width)[:, None]) ** 2)
        kernel /= kernel.sum(axis=1, keepdims=True)
        binned = masses.reshape(sites, length)[:, 1 : self.points + 1]
        smooth = np.fft.irfft(np.fft.rfft(binned, length) * np.fft.rfft(kernel))[:, : self.points]

        density = np.where(moving, np.maximum(smooth.T, 0) / (count * step), np.nan)
        margin = Z * np.sqrt(density * np.vecdot(kernel, kernel) / (count * step))
        return {
            "mode": np.where(moving, start + step * smooth.argmax(axis=1), block[:, 0]),
            "value": np.where(moving, start + step * np.arange(self.points)[:, None], np.nan),
            **with_intervals(density=(density, np.maximum(density - margin, 0), density + margin)),
        }
