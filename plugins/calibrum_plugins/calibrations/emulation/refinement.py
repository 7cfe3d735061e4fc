"""The loop of an adaptive calibration: fit, sample, and run where it matters most."""

import numpy as np

from calibrum import Array, Chains, Posterior, Sampler, Tree
from calibrum_plugins.calibrations.emulation.emulator import Emulator
from calibrum_plugins.calibrations.emulation.frame import Frame
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.emulation.rounds import Need, Round, Standing
from calibrum_plugins.calibrations.emulation.territory import Territory


class Refinement:
    """Spends a ledger's budget on an emulator until its posterior can be trusted."""

    def __init__(
        self, ledger: Ledger, batch: int | None, impossible: bool, rng: np.random.Generator
    ) -> None:
        self.ledger, self.problem, self.rng = ledger, ledger.problem, rng
        self.latest: Round | None = None
        self._standing = Standing(ledger, batch, impossible, rng)
        self._prior_draws = self.problem.prior.sample(200, rng)
        self._history: list[Tree] = []

    def posterior(self, sampler: Sampler) -> Posterior:
        """Refine until nothing is lacking or the budget is spent, then sample the emulator."""
        while True:
            sketch = self.refine()
            self.problem.progress("sampling the posterior")
            chains = sampler.sample(self.problem.prior, sketch.log_likelihood, self.rng)
            # Long chains may find what the round's few particles missed.
            current = self.latest = sketch.judging(chains.flat)
            need = current.need
            if need is None and not self._standing.impossible:
                need = current.failures(self.problem.inputs_of(chains.flat))
            if need is None or not self.ledger.left:
                return self._conclude(current, chains, sketch.missed_by(chains.flat))
            self.spend(current, need)

    def refine(self) -> Round:
        """Make rounds until one lacks nothing or the budget is spent, and return that one."""
        k = self.problem.inputs.dimension
        self.ledger.cover_prior(max(2 * k + 2, 8, self._standing.batch), self.rng)
        while (current := self.fit()).need is not None and self.ledger.left:
            self.spend(current, current.need)
        return current

    def fit(self) -> Round:
        """Learn from every run so far."""
        last, likelihood, inputs_of = self.latest, self.problem.likelihood, self.problem.inputs_of
        if last:
            predict = last.emulator.surrogate.predict
            likelihood = likelihood.tuned(lambda points: predict(inputs_of(points)), self.rng)
        draws = last.draws if last else self._prior_draws
        frame = Frame(self.ledger, likelihood, np.vstack([self._prior_draws, draws[::5]]))
        emulator = Emulator(frame, last.emulator if last else None, self._standing.twins)
        territory = Territory(self.ledger, inputs_of(draws), self._standing.impossible)
        self.latest = Round(self._standing, emulator, territory)
        return self.latest

    def spend(self, current: Round, need: Need) -> Array:
        """Make the runs that are needed, and return their predictions (n, m)."""
        standing, forecast = self._standing, current.forecast
        entry = {"runs": len(self.ledger), "purpose": need.purpose, "check_error": np.nan}
        self._history.append(entry | {"shift": forecast.shift, "scatter": forecast.scatter})
        self.problem.progress(f"round {len(self._history)}: {need.purpose}")
        checking = need.purpose == "checking"
        predicted = self.ledger.run(
            self.problem.inputs_of(need.points) if checking else need.points
        )
        ok = np.flatnonzero(np.isfinite(predicted[:, 0]))
        if need.purpose == "repeating":
            standing.twins = np.concatenate([standing.twins, np.diff(predicted[ok], axis=0)])
            standing.checked = None
        elif checking and len(ok):
            standing.check, surprise, passed = forecast.compare(need.points[ok], predicted[ok])
            self._history[-1]["check_error"] = standing.check.error
            if forecast.within(4):
                standing.surprises.append(surprise)
            standing.checked = current.emulator if passed else None
        return predicted

    def _conclude(self, current: Round, chains: Chains, doubts: tuple[str, ...]) -> Posterior:
        """The answer as it stands, with every doubt about it."""
        emulator, forecast, frame = current.emulator, current.forecast, current.emulator.frame
        errors = emulator.process.left_out[0]
        points = np.tile(frame.reference, (len(errors), 1))
        history = self._history
        return Posterior(
            chains,
            emulator.surrogate.predict,
            surrogate=emulator.surrogate,
            doubts=current.doubts() + doubts,
            check=self._standing.check,
            details={
                "budget": self.ledger.budget,
                "rounds": len(history),
                "expected_shift": forecast.shift,
                "log_likelihood_error": forecast.scatter,
            },
            arrays={
                "rounds": {
                    key: [entry[key] for entry in history] for key in next(iter(history), ())
                },
                "held_out_log_likelihood": {
                    "solver": frame.log_likelihood(frame.y, points),
                    "surrogate": frame.log_likelihood(frame.y - errors, points),
                },
            },
        )
