"""The mean and standard deviation, and on request skewness and kurtosis."""

import numpy as np
from scipy.special import stdtrit

from calibrum import Array, Response, Statistics, Tree, varies
from calibrum_plugins.analyses.sampling import SamplingAnalysis, with_intervals


class Moments(SamplingAnalysis):
    """The mean and sd: exact from a chaos expansion, or from draws with confidence intervals."""

    higher: bool = False
    """Also give the skewness and the kurtosis (3 for a normal distribution), from draws."""

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        expansion = response.surrogate.expansion() if response.surrogate else None
        if expansion is None:
            return Statistics(response.draws(rng, self.samples)[1].map(self._of_draws))
        maps = {"mean": expansion.mean, "sd": np.sqrt(expansion.terms.sum_of_squares())}
        if self.higher:
            drawn = response.draws(rng, self.samples)[1].map(self._of_draws)
            maps |= {name: drawn[name] for name in ("skewness", "kurtosis")}
        return Statistics(maps)

    def _of_draws(self, block: Array) -> Tree:
        count, mean = block.shape[1], block.mean(axis=1)
        block -= mean[:, None]
        variance = np.vecdot(block, block) / count
        moving = varies(mean, variance)
        block /= np.sqrt(np.where(moving, variance, np.inf))[:, None]
        squares = np.square(block)
        kurtosis = np.vecdot(squares, squares) / count
        sd, t = np.sqrt(variance * count / (count - 1)), stdtrit(count - 1, 0.975)
        margin = t * sd / np.sqrt(count)
        # The interval of the sd is that of its logarithm, and holds for any finite kurtosis.
        factor = np.exp(
            t / 2 * np.sqrt(np.maximum(kurtosis - (count - 3) / (count - 1), 0) / count)
        )
        maps = with_intervals(
            mean=(mean, mean - margin, mean + margin), sd=(sd, sd / factor, sd * factor)
        )
        if self.higher:
            maps["skewness"] = np.where(moving, np.vecdot(squares, block) / count, np.nan)
            maps["kurtosis"] = np.where(moving, kurtosis, np.nan)
        return maps
