"""Screening by elementary effects (Morris 1991; Campolongo et al. 2007)."""

import numpy as np
from pydantic import Field
from scipy.special import stdtrit

from calibrum import Analysis, Array, Ensemble, InputError, Response, Source, Statistics, Tree
from calibrum_plugins.designs.morris import MorrisDesign


class MorrisScreening(Analysis):
    """Ranks inputs by `mu_star`, the mean size of the output's change per unit of probability.

    `mu` keeps the sign. A large `sigma` means that the input interacts or acts nonlinearly.
    """

    trajectories: int = Field(default=500, ge=2, le=100_000)
    """Trajectories drawn from a surrogate. With none, those of the `morris` design are used."""

    def check(self, source: Source) -> None:
        if source.posterior or not source.prior.independent:
            raise InputError('Morris screening needs independent inputs; use the analysis "hsic"')
        if not source.surrogate and not isinstance(source.design, MorrisDesign):
            raise InputError("Morris screening needs the 'morris' design, or a [surrogate]")

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        prior = response.source.prior
        size = prior.dimension + 1
        if response.surrogate:
            points = MorrisDesign(runs=self.trajectories * size).points(prior, rng)
            ensemble = response.surrogate.ensemble(points)
        else:
            points, values = response.whole_blocks(size)
            ensemble = Ensemble(values)
        unit = prior.to_unit(points.reshape(-1, prior.dimension))
        moves = np.diff(unit.reshape(-1, size, prior.dimension), axis=1)
        if any((np.count_nonzero(moves, axis=axis) != 1).any() for axis in (1, 2)):
            raise InputError("these points are not trajectories that move each input once")
        step_of_input, lengths = np.abs(moves).argmax(axis=1), moves.sum(axis=1)
        count = len(moves)

        def of_block(block: Array) -> Tree:
            changes = np.diff(block.reshape(len(block), count, size))
            effects = (np.take_along_axis(changes, step_of_input[None], axis=2) / lengths).T
            sizes = np.abs(effects)
            margin = stdtrit(count - 1, 0.975) * sizes.std(axis=1, ddof=1) / np.sqrt(count)

            def named(rows: Array) -> Tree:
                return dict(zip(prior.names, rows, strict=True))

            return {
                "mu_star": named(mu_star := sizes.mean(axis=1)),
                "mu": named(effects.mean(axis=1)),
                "sigma": named(effects.std(axis=1, ddof=1)),
                "ci_low": {"mu_star": named(np.maximum(mu_star - margin, 0))},
                "ci_high": {"mu_star": named(mu_star + margin)},
            }

        return Statistics(ensemble.map(of_block))
