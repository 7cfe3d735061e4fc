"""The forward stage: run a design, fit surrogates, and analyse each output."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from calibrum.arrays import Array, Series
from calibrum.errors import CalibrumError, InputError, suggest
from calibrum.evaluation.runs import Runs
from calibrum.observations.reducer import Reducer
from calibrum.posterior.outputs import PosteriorOutputs
from calibrum.priors.prior import Prior
from calibrum.propagation.analysis import Analysis
from calibrum.propagation.coverage import coverage_doubts
from calibrum.propagation.evaluator import DesignEvaluator
from calibrum.propagation.response import Response, Source
from calibrum.propagation.summaries import analysis_findings, surrogate_findings
from calibrum.stages.findings import Findings
from calibrum.stages.stage import Stage, StageContext
from calibrum.surrogates.design import Design, Layout
from calibrum.surrogates.fitted import FittedSurrogate
from calibrum.surrogates.surrogate import Surrogate

_LARGEST_UNREDUCED = 2000
"""A longer output is learnt through a reducer, or its predictions would not fit in memory."""


class PropagationStage(Stage):
    """What `[design]`, `[surrogate]` and `[[analyses]]` ask for."""

    threaded: ClassVar[bool] = True

    design: Design | None
    surrogate: Surrogate | None
    under_prior: dict[str, Analysis]
    under_posterior: dict[str, Analysis]
    field_reducer: Reducer | None
    """The reducer of a long output, if the surrogate names none."""

    @property
    def needs_posterior(self) -> bool:  # type: ignore[override]
        return bool(self.under_posterior)

    def check(self, inputs: Prior, outputs: list[str] | None) -> None:
        design, surrogate = self.design, self.surrogate
        if design:
            _labelled("design", design.points, inputs, np.random.default_rng(0))
        if design and surrogate:
            _labelled("surrogate", surrogate.check, inputs, design)
            if surrogate.reducer and not surrogate.reducible:
                raise InputError("surrogate: this kind takes no reducer")
        for name, analysis in self.under_prior.items():
            _labelled(f"analysis '{name}'", analysis.check, Source(inputs, design, surrogate))
        for name, analysis in self.under_posterior.items():
            _labelled(f"analysis '{name}'", analysis.check, Source(inputs, posterior=True))

    def run(self, context: StageContext) -> Findings:
        design_rng, analysis_rng = context.rng.spawn(2)
        seed, parts = int(analysis_rng.integers(2**63)), list[Findings]()
        exact, leaves_out = self.surrogate is None, True
        if self.design:
            context.progress("running the design")
            evaluate = DesignEvaluator(context.evaluate)
            layout = self.design.lay_out(evaluate.prior, evaluate, design_rng)
            source = Source(evaluate.prior, self.design, self.surrogate)
            parts += self._of_prior(
                source, layout, runs := evaluate.run(layout.points), seed, context
            )
            plain = exact and self.design.representative and layout.block == 1
            leaves_out = plain and bool(runs.ok.sum() > 1)
        if self.under_posterior:
            parts += self._of_posterior(context.posterior.outputs, seed, context)
            exact = exact and context.posterior.outputs.exact
        return Findings(exact=exact, rules_out_failures=leaves_out).joined(parts)

    def _of_prior(
        self, source: Source, layout: Layout, runs: Runs, seed: int, context: StageContext
    ) -> Iterator[Findings]:
        """One output at a time, so that only one field is being worked on."""
        summary = {"design": {"runs": len(runs), **layout.details}}
        yield Findings(summary, doubts=tuple(coverage_doubts(source, layout)))
        ok = runs.ok
        if len(good := runs[ok]) < 2 or not (self.under_prior or self.surrogate):
            return
        for output in _wanted(self.under_prior, good.output_names()):
            series, fitted = good.output(output), None
            values = series.values.reshape(len(good), -1)
            try:
                if self.surrogate:
                    context.progress(f"fitting the surrogate of {output}")
                    fitted = self._fit(self.surrogate, source.prior, layout, ok, values)
                    yield surrogate_findings(output, fitted, series)
                response = Response(source, layout, values, ok, fitted)
                yield from _analyse(self.under_prior, output, response, series, seed, context)
            except InputError as error:
                if ok.all():
                    raise InputError(f"output '{output}': {error}") from None
                yield Findings(
                    doubts=(f"the runs that succeeded are too few for '{output}': {error}",)
                )

    def _of_posterior(
        self, outputs: PosteriorOutputs, seed: int, context: StageContext
    ) -> Iterator[Findings]:
        source, layout = Source(context.evaluate.prior, posterior=True), Layout(outputs.inputs)
        for output in _wanted(self.under_posterior, outputs.names):
            try:
                series = outputs.output(output)
            except InputError:
                raise
            except CalibrumError as error:
                yield Findings(doubts=(str(error),))
                continue
            if emulation := outputs.emulation(output):
                doubt = emulation.doubt()
                remedy = "an exact calibration gives it from the solver itself"
                yield Findings(
                    checks=(emulation.check,), doubts=(f"{doubt}; {remedy}",) if doubt else ()
                )
            values = series.values.reshape(len(layout.points), -1)
            ok = np.all(np.isfinite(values), axis=1)
            response = Response(source, layout, values[ok], ok)
            yield from _analyse(self.under_posterior, output, response, series, seed, context)

    def _fit(
        self, surrogate: Surrogate, prior: Prior, layout: Layout, ok: Array, y: Array
    ) -> FittedSurrogate:
        if y.shape[1] > _LARGEST_UNREDUCED and surrogate.reducible and not surrogate.reducer:
            surrogate = surrogate.model_copy(update={"reducer": self.field_reducer})
        drawn = None if layout.drawn is None else layout.drawn[ok]
        return replace(surrogate.fit(prior, layout.points[ok], y), block=layout.block, drawn=drawn)


def _analyse(
    analyses: dict[str, Analysis],
    output: str,
    response: Response,
    series: Series,
    seed: int,
    context: StageContext,
) -> Iterator[Findings]:
    for name, analysis in analyses.items():
        if not analysis.outputs or output in analysis.outputs:
            context.progress(f"{name} of {output}")
            found = analysis.analyse(response, np.random.default_rng(seed))
            yield analysis_findings(name, output, found, series)


def _wanted(analyses: dict[str, Analysis], outputs: list[str]) -> list[str]:
    """The outputs that some analysis asks for; all of them if there is no analysis."""
    asked = {o: name for name, a in analyses.items() for o in a.outputs or outputs}
    if unknown := sorted(set(asked) - set(outputs)):
        raise InputError(
            f"analysis '{asked[unknown[0]]}': the model has no output '{unknown[0]}'; "
            f"{suggest(unknown[0], outputs)} (the runs are kept)"
        )
    return [output for output in outputs if output in asked or not analyses]


def _labelled(label: str, check: Callable[..., object], *arguments: object) -> None:
    try:
        check(*arguments)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
