"""The rounds of an adaptive calibration: fit, sample, and run where it matters most."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrum import Array, Chains, LogLikelihood, Posterior, Sampler, Tree
from calibrum_plugins.calibrations.emulation.accuracy import Forecast, disturbance
from calibrum_plugins.calibrations.emulation.emulator import Emulator
from calibrum_plugins.calibrations.emulation.frame import Frame
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.scout import Scout
from calibrum_plugins.calibrations.emulation.selection import choose
from calibrum_plugins.calibrations.emulation.territory import Territory
from calibrum_plugins.calibrations.failures import doubts_about_failures
from calibrum_plugins.samplers.smc import Smc

FEWEST_CHECK_RUNS = 4
_DRIFT = 0.1
"""A check holds for a later emulator whose posterior is within this `disturbance`."""
_MASS_ELSEWHERE = 0.005
_MASS_ON_FRONTIER = 0.04
_NOTICEABLE_NOISE = 0.05
"""Solver noise, in sds of the measurement noise, that must be confirmed by repeating runs."""


@dataclass(frozen=True)
class Need:
    """The next runs, and what is lacking until they are made."""

    purpose: str
    lacking: str
    points: Array
    """Points (n, d) for a check; otherwise only inputs (n, k)."""


class Refinement:
    """Spends a ledger's budget on an emulator until its posterior can be trusted."""

    def __init__(
        self, ledger: Ledger, batch: int | None, impossible: bool, rng: np.random.Generator
    ) -> None:
        self.ledger, self.problem, self.rng = ledger, ledger.problem, rng
        self.impossible, self.wide = impossible, batch is not None
        self.batch = batch or max(2, self.problem.inputs.dimension)
        self.prior_draws = self.problem.prior.sample(200, rng)
        self.latest: Round | None = None
        self.checked: Emulator | None = None
        """The emulator that passed the latest check, if it passed."""
        self.twins = ledger.predicted[:0]
        """Differences between the outputs of runs made almost at one point."""
        self.history: list[Tree] = []

    def posterior(self, sampler: Sampler) -> Posterior:
        """Refine until nothing is lacking or the budget is spent, then sample the emulator."""
        k = self.problem.inputs.dimension
        self.ledger.cover_prior(max(2 * k + 2, 8, self.batch), self.rng)
        while True:
            current = self.fit()
            if current.need is None or not self.ledger.left:
                self.problem.progress("sampling the posterior")
                chains = sampler.sample(self.problem.prior, current.log_likelihood, self.rng)
                # Long chains may find what the round's few particles missed.
                current = self.latest = current.judging(chains.flat)
                if current.need is None or not self.ledger.left:
                    return self.conclude(current, chains)
            self.spend(current)

    def fit(self) -> "Round":
        """Learn from every run so far."""
        last, likelihood = self.latest, self.problem.likelihood
        if last:
            predict = last.emulator.surrogate.predict
            likelihood = likelihood.tuned(lambda p: predict(self.problem.inputs_of(p)), self.rng)
        draws = last.draws if last else self.prior_draws
        frame = Frame(self.ledger, likelihood, np.vstack([self.prior_draws, draws[::5]]))
        emulator = Emulator(frame, last.emulator if last else None, self.twins)
        territory = Territory(self.ledger, self.problem.inputs_of(draws), self.impossible)
        self.latest = Round(self, emulator, territory)
        return self.latest

    def spend(self, current: "Round") -> None:
        """Make the runs that a round needs."""
        need, forecast = current.need, current.forecast
        assert need is not None
        self.problem.progress(
            f"round {len(self.history) + 1} after {len(self.ledger)} runs: {need.purpose}"
        )
        entry = {"runs": len(self.ledger), "purpose": need.purpose, "shift": forecast.shift}
        entry |= {"scatter": forecast.scatter, "check_error": np.nan}
        self.history.append(entry)
        if need.purpose != "checking":
            predicted = self.ledger.run(need.points)
            if need.purpose == "repeating" and len(predicted) == len(need.points):
                changes = np.diff(predicted[np.isfinite(predicted[:, 0])], axis=0)
                self.twins = np.concatenate([self.twins, changes])
        else:
            predicted = self.ledger.run(self.problem.inputs_of(need.points))
            ok = np.flatnonzero(np.isfinite(predicted[:, 0]))
            self.checked = None
            if len(ok):
                check = forecast.compare(need.points[ok], predicted[ok])
                entry["check_error"] = check.error
                entry["surprise"] = check.surprise
                if check.passed and len(ok) >= FEWEST_CHECK_RUNS:
                    self.checked = current.emulator
        if os.environ.get("TRACE"):
            c = current.emulator.process.covariance
            print(
                {k: round(v, 3) if isinstance(v, float) else v for k, v in entry.items()},
                bool(self.checked),
                c.kernel[:3],
                c.lengths[:3].round(2),
                np.sqrt(c.noise).round(4),
                current.draws.mean(0)[:3].round(3),
                current.draws.std(0)[:3].round(3),
                need.lacking[-40:],
            )

    def conclude(self, current: "Round", chains: Chains) -> Posterior:
        """The answer as it stands, with every doubt about it."""
        forecast, surrogate = current.forecast, current.emulator.surrogate
        details = {"rounds": len(self.history), "budget": self.ledger.budget}
        details |= {"expected_shift": forecast.shift, "log_likelihood_error": forecast.scatter}
        keys = ("runs", "purpose", "shift", "scatter", "check_error")
        rounds = {key: [entry[key] for entry in self.history] for key in keys if self.history}
        errors = current.emulator.process.left_out[0]
        frame = current.emulator.frame
        points = np.tile(frame.reference, (len(errors), 1))
        left_out = {
            "solver": frame.log_likelihood(frame.y, points),
            "surrogate": frame.log_likelihood(frame.y - errors, points),
        }
        return Posterior(
            chains,
            surrogate.predict,
            surrogate=surrogate,
            likelihood=frame.likelihood,
            doubts=current.doubts(),
            details=details,
            arrays={"rounds": rounds, "held_out_log_likelihood": left_out},
        )

    def sketch(self, log_likelihood: LogLikelihood) -> Array:
        """A few hundred posterior draws: enough to steer by."""
        particles = max(600, 30 * self.problem.prior.dimension, 4 * self.batch)
        sampler = Smc(particles=particles, islands=1)
        return sampler.sample(self.problem.prior, log_likelihood, self.rng).flat


class Round:
    """One emulator, draws from its posterior, and what stands between them and a verdict."""

    def __init__(
        self,
        refinement: Refinement,
        emulator: Emulator,
        territory: Territory,
        draws: Array | None = None,
    ) -> None:
        self.owner, self.emulator, self.territory = refinement, emulator, territory
        self.log_likelihood = self._where_it_works(emulator.log_likelihood)
        self.draws = refinement.sketch(self.log_likelihood) if draws is None else draws
        self.inputs = refinement.problem.inputs_of(self.draws)
        self.forecast = Forecast(emulator, self.draws, refinement.rng)

    def judging(self, draws: Array) -> "Round":
        """The same round, with a sample of other draws (n, d) in place of its own."""
        some = draws[self.owner.rng.permutation(len(draws))[: max(1000, len(self.draws))]]
        other = Round(self.owner, self.emulator, self.territory, some)
        covered = disturbance(np.vstack([self.draws, some]), _only_last(len(self.draws), len(some)))
        if "need" in vars(self) and covered < _DRIFT:
            other.need = self.need
        return other

    @cached_property
    def need(self) -> Need | None:
        """The first thing that is lacking, or None."""
        return self._repeats() or self._check() or self._exploration() or self._failures()

    def doubts(self) -> tuple[str, ...]:
        """Why this round's posterior cannot be trusted."""
        doubts: tuple[str, ...] = ()
        if self.need:
            doubts = (
                f"The budget of {self.owner.ledger.budget:,} solver runs ran out: "
                f"{self.need.lacking}. Raise `budget` and run again; the work continues.",
            )
        if self.owner.impossible or self.owner.ledger.ok.all():
            return doubts
        ledger, prior = self.owner.ledger, self.owner.problem.inputs
        near = Territory(ledger, self.inputs, False).unexplained()
        if len(near):
            return doubts + doubts_about_failures(prior, ledger.inputs[~ledger.ok], self.inputs)
        unbounded = self.owner.problem.inputs_of(self.owner.sketch(self.emulator.log_likelihood))
        if (lost := self.territory.lost(unbounded).mean()) > _MASS_ON_FRONTIER:
            doubts += (
                f"The surrogate puts {lost:.0%} of the posterior where the solver fails. Mend the "
                'solver there, or set failures = "impossible" if those points are ruled out.',
            )
        return doubts

    def _repeats(self) -> Need | None:
        """The emulator may put a misfit down to solver noise only once repeated runs show some."""
        noise = np.sqrt(self.emulator.process.covariance.noise[-1])
        if len(self.owner.twins) or noise < _NOTICEABLE_NOISE or not self.forecast.nearly:
            return None
        base, others = self.inputs[0], self.inputs[self.owner.rng.permutation(len(self.inputs))[:3]]
        lacking = "it is not known whether the solver's outputs are noisy"
        return Need("repeating", lacking, base + 1e-3 * (others - base) * [[1], [2], [3]])

    def _check(self) -> Need | None:
        checked, forecast = self.owner.checked, self.forecast
        if not forecast.accurate:
            lacking = (
                f"the surrogate's error could still move the posterior by {forecast.shift:.2g} sd, "
                f"and its log-likelihood errs by {forecast.scatter:.2g}"
            )
        elif checked is None or disturbance(
            self.draws, checked.log_likelihood(self.draws) - self.log_likelihood(self.draws)
        ) > _DRIFT:
            lacking = (
                "the surrogate has not yet agreed with fresh solver runs where the posterior lies"
            )
        else:
            return None
        spare = int(not self.owner.ledger.ok.all())
        count = max(self.owner.batch, (FEWEST_CHECK_RUNS + spare) * forecast.nearly)
        return Need("checking", lacking, self._least_known(count))

    def _exploration(self) -> Need | None:
        scout = Scout(self.emulator, self.draws)
        hopeful = self.owner.sketch(self._where_it_works(scout.log_likelihood))
        away = scout.away(hopeful)
        if away.mean() <= _MASS_ELSEWHERE:
            return None
        points = scout.choose(hopeful[away], self.owner.batch, self.owner.wide)
        lacking = "parts of the prior that might fit the data have not been tried"
        return Need("exploring", lacking, self.owner.problem.inputs_of(points))

    def _failures(self) -> Need | None:
        owner = self.owner
        if owner.ledger.ok.all():
            return None
        territory = Territory(owner.ledger, self.inputs, owner.impossible)
        if not owner.impossible:
            probes = territory.probes(owner.rng)
            lacking = "runs failed where the posterior lies"
            return Need("probing failures", lacking, probes) if len(probes) else None
        share, inputs = territory.frontier(self.inputs, max(owner.batch, 4))
        lacking = f"{share:.0%} of the posterior may be on the wrong side of where the solver fails"
        return Need("probing failures", lacking, inputs) if share > _MASS_ON_FRONTIER else None

    def _least_known(self, count: int) -> Array:
        return self.draws[
            choose(self.emulator.process, self.emulator.frame.locate(self.draws), count)
        ]

    def _where_it_works(self, log_likelihood: LogLikelihood) -> LogLikelihood:
        if self.owner.ledger.ok.all():
            return log_likelihood
        inputs_of, lost = self.owner.problem.inputs_of, self.territory.lost
        return lambda points: np.where(lost(inputs_of(points)), -np.inf, log_likelihood(points))


def _only_last(first: int, last: int) -> Array:
    """Log weights that keep only the last of two stacked samples."""
    return np.r_[np.full(first, -np.inf), np.zeros(last)]
