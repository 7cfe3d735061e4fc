"""The calibration stage: pose the problem to a plugin, then judge and record its answer."""

from dataclasses import replace

import numpy as np

from calibrum.calibration.absent_features import judge_absences
from calibrum.calibration.calibration import Calibration
from calibrum.calibration.reduction_loss import judge_reduction
from calibrum.calibration.summary import summarise_observations, summarise_posterior
from calibrum.errors import CalibrumError
from calibrum.observations.comparison import Comparison
from calibrum.observations.evaluator import ObservationEvaluator
from calibrum.observations.reducing import Pilot, fit_reducers
from calibrum.posterior.calibrated import Calibrated
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.posterior.problem import Problem
from calibrum.stages.findings import Findings
from calibrum.stages.stage import Stage, StageContext, stage_rng
from calibrum.surrogates.surrogate import Surrogate

_NO_BUDGET = (
    "sampling on the solver itself, which takes tens of thousands of runs. If it is slow, stop "
    "and set `budget` under [calibration]: the default method then needs far fewer"
)
_UNTUNED = (
    "The noise model's own parameters were never fixed, so this is not the posterior that it asks "
    "for. A calibration must sample `problem.likelihood.tuned(...)`."
)
_UNCHECKED = (
    "The posterior was not checked against the solver. Its calibration must return a `check`, or "
    "be `exact` and have run the solver at every draw."
)


class CalibrationStage(Stage):
    """What `[observations]` and `[calibration]` ask for."""

    calibration: Calibration
    comparison: Comparison
    statistics: dict[str, Stage]
    emulator: Surrogate | None
    """The kind of surrogate that gives outputs at draws where the solver did not run."""

    def run(self, context: StageContext) -> Findings:
        problem = self._pose(context)
        posterior = self.calibration.calibrate(problem, context.rng)
        problem.evaluate.account.closed = True
        draws = posterior.chains.flat
        if draws.shape[1] != problem.prior.dimension or not np.isfinite(draws).all():
            names = ", ".join(problem.prior.names)
            raise CalibrumError(
                f"a calibration's draws must be finite, with columns for {names:.200}"
            )
        context.progress("assessing the posterior")
        sampled = problem.likelihood.as_sampled()
        problem = replace(problem, likelihood=sampled or problem.likelihood)
        findings = summarise_posterior(problem.prior, posterior)
        findings |= summarise_observations(self.comparison)
        if sampled is None:
            findings |= Findings(doubts=(_UNTUNED,))
        exact = posterior.exact and all(problem.evaluate.usage.holds(problem.inputs_of(draws)))
        if not (exact or posterior.check or posterior.doubts):
            findings |= Findings(doubts=(_UNCHECKED,))
        outputs = PosteriorOutputs(problem, draws, self.emulator, context.rng)
        calibrated = Calibrated(problem, posterior, outputs)
        if problem.evaluate.reduced.projections:
            loss, calibrated = judge_reduction(calibrated)
            findings, exact = findings | loss, exact and loss.exact
        findings = replace(findings | judge_absences(calibrated), exact=exact, posterior=calibrated)
        seed = int(context.rng.integers(2**63))
        for name, statistic in self.statistics.items():
            findings |= _describe(name, statistic, seed, replace(context, earlier=findings))
        return findings

    def _pose(self, context: StageContext) -> Problem:
        """Fit the reducers. Their runs join the warm start, and count against the budget."""
        on_model, comparison = self.calibration.samples_model, self.comparison
        evaluate = ObservationEvaluator(context.evaluate, comparison, direct=on_model)
        if not on_model:
            evaluate.known()
        elif self.budget is None and not evaluate.direct:
            evaluate.account.campaign.notify(_NO_BUDGET)
        if comparison.reducers:
            context.progress("fitting the reducer")
            pilot_rng, noise_rng = context.rng.spawn(2)
            pilot = Pilot(evaluate, pilot_rng)
            evaluate.reduced = fit_reducers(
                comparison.likelihood, comparison.reducers, pilot, noise_rng
            )
        likelihood, runs = evaluate.reduced.likelihood, evaluate.runs
        return Problem(
            prior=likelihood.prior,
            inputs=evaluate.prior,
            likelihood=likelihood,
            evaluate=evaluate,
            known=None if on_model else (runs.points, evaluate.of_runs(runs)),
            spent=self.budget - evaluate.left if self.budget else 0,
            free_to_evaluate=evaluate.direct,
            progress=context.progress,
        )


def _describe(name: str, statistic: Stage, seed: int, context: StageContext) -> Findings:
    """One statistic of the posterior. Its evaluator is closed, so it can make no run."""
    rng = stage_rng(seed, name)
    try:
        return statistic.run(replace(context, rng=rng))
    except (CalibrumError, np.linalg.LinAlgError) as error:
        return Findings(notes=(f"The statistic '{name}' is left out: {error}.",))
