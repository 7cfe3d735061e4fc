"""One round of an adaptive calibration, and what stands between it and a verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from calibrum import Array, Check, Limits, LogLikelihood
from calibrum_plugins.calibrations.emulation.accuracy import Forecast, disturbance
from calibrum_plugins.calibrations.emulation.emulator import Emulator
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.scout import Scout
from calibrum_plugins.calibrations.emulation.selection import most_instructive
from calibrum_plugins.calibrations.emulation.territory import Territory
from calibrum_plugins.population.exploration import explore
from calibrum_plugins.population.target import Target
from calibrum_plugins.population.tempering import temper

_DRIFT = 0.1
"""A check holds for a later emulator whose posterior is within this `disturbance`."""
_MASS_ELSEWHERE = 0.005
_MASS_ON_FRONTIER = 0.04
_NOTICEABLE_NOISE = 0.05
"""Solver noise, in sds of the measurement noise, that must be confirmed by repeating runs."""


@dataclass(frozen=True)
class Need:
    """The next runs, and what is lacking until they are made."""

    purpose: Literal["checking", "exploring", "repeating", "probing failures"]
    lacking: str
    points: Array
    """Points (n, d) for a check; otherwise only inputs (n, k)."""


class Standing:
    """What carries over from round to round."""

    def __init__(
        self, ledger: Ledger, batch: int | None, impossible: bool, rng: np.random.Generator
    ) -> None:
        self.ledger, self.impossible, self.rng = ledger, impossible, rng
        self.batch = batch or max(2, ledger.problem.inputs.dimension)
        self.fill = batch is not None
        """Whether a round should use the whole batch even if fewer runs would do."""
        self.checked: Emulator | None = None
        """The emulator that passed the latest check, if it passed."""
        self.check: Check | None = None
        """The latest check."""
        self.surprises: list[float] = []
        """By how much each close check beat or missed the emulator's forecast."""
        self.thorough = False
        """Whether tempering alone has been seen to lose a mode."""
        self.twins = ledger.predicted[:0]
        """Differences between the outputs of runs made almost at one point."""


class Round:
    """An emulator and draws (n, d) from its posterior."""

    def __init__(
        self,
        standing: Standing,
        emulator: Emulator,
        territory: Territory,
        draws: Array | None = None,
    ) -> None:
        self._standing, self._territory = standing, territory
        self._ledger, self._problem = standing.ledger, standing.ledger.problem
        self.emulator = emulator
        self.log_likelihood = self.where_it_works(emulator.log_likelihood)
        self.draws = (
            self._sketch(self.log_likelihood, standing.thorough) if draws is None else draws
        )
        self.inputs = self._problem.inputs_of(self.draws)
        self.forecast = Forecast(emulator, self.draws, standing.surprises, standing.rng)

    @cached_property
    def need(self) -> Need | None:
        """The first thing that is lacking, or None."""
        return self._repeats() or self._check() or self.exploration() or self.failures(self.inputs)

    def judging(self, draws: Array) -> "Round":
        """This round if its draws cover these, and otherwise one with a sample of these."""
        some = draws[self._standing.rng.permutation(len(draws))[: 2 * len(self.draws)]]
        if self._uncovered(some, self.draws) <= _MASS_ELSEWHERE:
            return self
        self._standing.thorough = True
        return Round(self._standing, self.emulator, self._territory, some)

    def missed_by(self, draws: Array) -> tuple[str, ...]:
        """A doubt if a sampler's draws leave out a part of the posterior that this round saw."""
        some = draws[self._standing.rng.permutation(len(draws))[:4000]]
        if (share := self._uncovered(self.draws, some)) <= 4 * _MASS_ELSEWHERE:
            return ()
        return (
            f"The chains left out a mode that may hold {share:.0%} of the posterior. Use the "
            'sampler "auto" or "smc", with more particles or another seed.',
        )

    def doubts(self) -> tuple[str, ...]:
        """Why this round's posterior cannot be trusted."""
        ledger, doubts = self._ledger, list[str]()
        if self.need:
            doubts.append(
                f"The budget of {ledger.budget:,} solver runs ran out: {self.need.lacking}. "
                "Raise `budget` and run again; the work continues."
            )
        if self._standing.impossible or ledger.ok.all():
            return tuple(doubts)
        unbounded = self._problem.inputs_of(self._sketch(self.emulator.log_likelihood, True))
        if (lost := self._territory.lost(unbounded).mean()) > _MASS_ON_FRONTIER:
            doubts.append(
                f"The surrogate puts {lost:.0%} of the posterior where the solver fails. Mend the "
                'solver there, or set failures = "impossible" if those points are ruled out.'
            )
        return tuple(doubts)

    def least_known(self, draws: Array, count: int) -> Array:
        """The draws whose runs would teach the emulator most."""
        x = self.emulator.frame.locate(draws)
        return draws[most_instructive(self.emulator.process, x, count)]

    def where_it_works(self, log_likelihood: LogLikelihood) -> LogLikelihood:
        """The same likelihood, but zero where the solver is expected to fail."""
        if self._ledger.ok.all():
            return log_likelihood
        inputs_of, lost = self._problem.inputs_of, self._territory.lost
        return lambda points: np.where(lost(inputs_of(points)), -np.inf, log_likelihood(points))

    def _repeats(self) -> Need | None:
        """The emulator may put a misfit down to solver noise only once repeated runs show some."""
        noise = np.sqrt(self.emulator.process.covariance.noise[-1])
        if len(self._standing.twins) or noise < _NOTICEABLE_NOISE or not self.forecast.nearly:
            return None
        base, *others = self._standing.rng.permutation(self.inputs)[:4]
        inputs = base + 1e-5 * (np.array(others) - base) * [[1], [2], [3]]
        return Need("repeating", "it is not known whether the solver's outputs are noisy", inputs)

    def _check(self) -> Need | None:
        checked, forecast = self._standing.checked, self.forecast
        if not forecast.accurate:
            lacking = (
                f"the surrogate's error could still move the posterior by {forecast.shift:.2g} sd, "
                f"and its log-likelihood errs by {forecast.scatter:.2g}"
            )
        elif checked is None or self._drift_from(checked) > _DRIFT:
            lacking = "the surrogate has not yet agreed with fresh runs where the posterior lies"
        else:
            return None
        spare = int(not self._ledger.ok.all())
        count = max(self._standing.batch, (Limits.CHECK_RUNS + spare) * forecast.nearly)
        return Need("checking", lacking, self.least_known(self.draws, count))

    def exploration(self) -> Need | None:
        """Runs wherever the scout leaves room for posterior mass."""
        scout = Scout(self.emulator, self.draws)
        for thorough in (False, True):
            hopeful = self._sketch(self.where_it_works(scout.log_likelihood), thorough)
            away = scout.away(hopeful)
            if away.mean() > _MASS_ELSEWHERE:
                points = scout.choose(hopeful[away], self._standing.batch, self._standing.fill)
                lacking = "parts of the prior that might fit the data have not been tried"
                return Need("exploring", lacking, self._problem.inputs_of(points))
        return None

    def failures(self, draws: Array) -> Need | None:
        """Runs that would tell whether failures matter to a posterior with these inputs (n, k)."""
        standing = self._standing
        if self._ledger.ok.all():
            return None
        territory = Territory(self._ledger, draws, standing.impossible)
        if not standing.impossible:
            probes = territory.probes(standing.rng)
            lacking = "runs failed where the posterior lies"
            return Need("probing failures", lacking, probes) if len(probes) else None
        share, inputs = territory.frontier(draws, max(standing.batch, 4))
        lacking = f"for {share:.0%} of the posterior it is not known whether the solver fails"
        return Need("probing failures", lacking, inputs) if share > _MASS_ON_FRONTIER else None

    def _drift_from(self, other: Emulator) -> float:
        changes = other.log_likelihood(self.draws) - self.log_likelihood(self.draws)
        return float(disturbance(self.draws, changes))

    def _sketch(self, log_likelihood: LogLikelihood, thorough: bool) -> Array:
        """A few hundred posterior draws. Being thorough adds a search for narrow modes."""
        prior, rng = self._problem.prior, self._standing.rng
        count = max(500, 30 * prior.dimension, 4 * self._standing.batch)
        target = Target.of(prior, log_likelihood)
        if thorough:
            return explore(target, rng, count).walkers.points
        return temper(target, target.from_prior(count, rng), count, rng)[0].points

    def _uncovered(self, points: Array, sample: Array) -> float:
        """The share of points that lie much farther from a sample than its members lie apart."""
        from scipy.spatial import KDTree

        points, sample = (self.emulator.frame.locate(part) for part in (points, sample))
        spread = np.maximum(sample.std(axis=0), 1e-300)
        tree = KDTree(np.unique(sample / spread, axis=0))
        gaps = tree.query(tree.data[:: 1 + tree.n // 300], k=[min(10, tree.n)])[0]
        return float(np.mean(tree.query(points / spread)[0] > 3 * np.quantile(gaps, 0.99)))
