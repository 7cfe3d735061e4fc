"""The forward stage: run a design, fit surrogates, and analyse each output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from calibrum.arrays import Array, Series, Tree
from calibrum.errors import InputError, suggest
from calibrum.evaluation.evaluator import Runs, Simulator
from calibrum.loading.options import create
from calibrum.loading.registry import Registry
from calibrum.priors.prior import Prior
from calibrum.propagation import summaries as results
from calibrum.propagation.analysis import Analysis
from calibrum.propagation.coverage import coverage_doubts, failure_doubts
from calibrum.propagation.response import Response, Source
from calibrum.stages.findings import Findings
from calibrum.surrogates.design import Design, Evaluate, Layout
from calibrum.surrogates.fitted import FittedSurrogate
from calibrum.surrogates.surrogate import Surrogate

if TYPE_CHECKING:
    from calibrum.posterior.outputs import PosteriorOutputs

_LARGEST_UNREDUCED = 2000


def check_propagation(
    prior: Prior,
    design: Design | None,
    surrogate: Surrogate | None,
    analyses: Sequence[Analysis],
    calibrated: bool,
    registry: Registry | None = None,
) -> None:
    """Refuse, before any solver time is spent, what `propagate` could not do."""
    if surrogate and not design:
        raise InputError("[surrogate] needs a [design] to learn from")
    surrogate = surrogate or _implied(design, analyses)
    if design:
        _labelled("design", design.points, prior, np.random.default_rng(0))
    if design and surrogate:
        _labelled("surrogate", surrogate.check, prior, design)
        if surrogate.reducer and not surrogate.reducible:
            raise InputError("surrogate: this kind takes no reducer")
    for name, analysis in _by_name(analyses, registry).items():
        label = f"analysis '{name}'"
        if _under_posterior(analysis, design) and calibrated:
            _labelled(label, analysis.check, Source(prior, posterior=True))
        elif analysis.under == "posterior":
            raise InputError(f"{label}: there is no posterior without [observations]")
        elif design:
            _labelled(label, analysis.check, Source(prior, design, surrogate))
        else:
            raise InputError(f"{label}: under the prior it needs a [design]")


def propagate(
    simulator: Simulator,
    design: Design | None,
    surrogate: Surrogate | None,
    analyses: Sequence[Analysis],
    rng: np.random.Generator,
    progress: Callable[[str], None],
    posterior: "PosteriorOutputs | None" = None,
    registry: Registry | None = None,
) -> Findings:
    """Carry out the design, if there is one, and every analysis."""
    surrogate = surrogate or _implied(design, analyses)
    design_rng, analysis_rng = rng.spawn(2)
    named = _by_name(analyses, registry)
    after = {name: a for name, a in named.items() if _under_posterior(a, design)}
    before = {name: a for name, a in named.items() if name not in after}
    stage = _Stage(progress, int(analysis_rng.integers(2**63)))
    if design:
        stage.prior(simulator, Source(simulator.prior, design, surrogate), before, design_rng)
    if posterior and after:
        stage.posterior(simulator.prior, posterior, after)
    exact = not stage.surrogates and (not after or bool(posterior and posterior.exact))
    return Findings(stage.summary, stage.arrays, tuple(stage.doubts), exact, stage.surrogates)


@dataclass
class _Stage:
    """Gathers findings, one output at a time so that only one field is being worked on."""

    progress: Callable[[str], None]
    seed: int
    summary: Tree = field(default_factory=dict)
    arrays: Tree = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    surrogates: dict[str, FittedSurrogate] = field(default_factory=dict)

    def prior(
        self,
        simulator: Simulator,
        source: Source,
        analyses: dict[str, Analysis],
        rng: np.random.Generator,
    ) -> None:
        assert source.design
        self.progress("running the design")
        layout = source.design.lay_out(source.prior, _evaluator(simulator), rng)
        runs = simulator.run(layout.points)
        self.summary["design"] = {"runs": len(layout.points), **layout.details}
        self.doubts += failure_doubts(source, layout, runs) + coverage_doubts(source, layout)
        if runs.ok.sum() < 2 or not (analyses or source.surrogate):
            return
        outputs = runs.output_names()
        for output in _wanted(analyses, outputs):
            series = runs.stack(output)
            values = series.values.reshape(len(series.values), -1)
            fitted = None
            try:
                if source.surrogate:
                    self.progress(f"fitting the surrogate of {output}")
                    fitted = _fit(source, layout, runs.ok, values)
                    self._record_surrogate(output, fitted, series)
                response = Response(source, layout, values, runs.ok, fitted)
                self._analyse(analyses, output, response, series)
            except InputError as error:
                if runs.ok.all():
                    raise InputError(f"output '{output}': {error}") from None
                self.doubts.append(f"the runs that succeeded are too few for '{output}': {error}")

    def posterior(
        self, prior: Prior, posterior: "PosteriorOutputs", analyses: dict[str, Analysis]
    ) -> None:
        source, layout = Source(prior, posterior=True), Layout(posterior.points)
        for output in _wanted(analyses, list(posterior.names)):
            series = posterior.outputs(output)
            values = series.values.reshape(len(layout.points), -1)
            ok = np.all(np.isfinite(values), axis=1)
            self.doubts += posterior.doubts(output)
            self._analyse(analyses, output, Response(source, layout, values[ok], ok), series)

    def _analyse(
        self, analyses: dict[str, Analysis], output: str, response: Response, series: Series
    ) -> None:
        for name, analysis in analyses.items():
            if analysis.outputs and output not in analysis.outputs:
                continue
            self.progress(f"{name} of {output}")
            found = analysis.analyse(response, np.random.default_rng(self.seed))
            summary = {**results.summarise(found.maps), **found.overall}
            _put(self.summary, "analyses", name, output, value=summary)
            _put(self.arrays, "analyses", name, output, value=results.shaped(found.maps, series))
            self.doubts += [f"{name} of '{output}': {doubt}" for doubt in found.doubts]

    def _record_surrogate(self, output: str, fitted: FittedSurrogate, series: Series) -> None:
        assert fitted.error
        self.surrogates[output] = fitted
        _put(self.summary, "surrogate", output, value=results.describe_surrogate(fitted))
        errors = results.shaped({"error": fitted.error.pointwise}, series)
        errors["held_out"] = results.held_out_pairs(fitted)
        _put(self.arrays, "surrogate_errors", output, value=errors)
        if doubt := fitted.error.doubt(fitted.surrogate.max_error, series.along is not None):
            self.doubts.append(f"the surrogate of '{output}' {doubt}")


def _implied(design: Design | None, analyses: Sequence[Analysis]) -> Surrogate | None:
    table = design.implied_surrogate() if design else None
    if not table or all(_under_posterior(analysis, design) for analysis in analyses):
        return None
    return create("surrogate", table.pop("kind"), **table)


def _fit(source: Source, layout: Layout, ok: Array, y: Array) -> FittedSurrogate:
    surrogate = source.surrogate
    assert surrogate
    if y.shape[1] > _LARGEST_UNREDUCED and surrogate.reducible and not surrogate.reducer:
        surrogate = surrogate.model_copy(update={"reducer": create("reducer", "eof")})
    fitted = surrogate.fit(source.prior, layout.points[ok], y)
    return replace(
        fitted, block=layout.block, drawn=None if layout.drawn is None else layout.drawn[ok]
    )


def _evaluator(simulator: Simulator) -> Evaluate:
    """All outputs side by side, each divided by its spread in the first batch that has one."""
    scales: dict[str, float] = {}
    width = 1

    def scaled(runs: Runs) -> Iterator[Array]:
        for name in runs.output_names():
            values = runs.stack(name).values.reshape(runs.ok.sum(), -1)
            if name not in scales:
                spread = np.sqrt(values.var(axis=0).sum())
                scales[name] = spread or float(np.linalg.norm(values[0])) or 1.0
            yield values / scales[name]

    def evaluate(points: Array) -> Array:
        nonlocal width
        runs = simulator.run(points)
        if not runs.ok.any():
            return np.full((len(points), width), np.nan)
        values = np.hstack(list(scaled(runs)))
        width = values.shape[1]
        outputs = np.full((len(points), width), np.nan)
        outputs[runs.ok] = values
        return outputs

    return evaluate


def _wanted(analyses: dict[str, Analysis], outputs: list[str]) -> list[str]:
    """The outputs that some analysis asks for; all of them if there is no analysis."""
    asked = {o: name for name, a in analyses.items() for o in a.outputs or outputs}
    for output in sorted(set(asked) - set(outputs)):
        raise InputError(
            f"analysis '{asked[output]}': the model has no output '{output}'; "
            f"{suggest(output, outputs)} (the runs are kept)"
        )
    return [output for output in outputs if output in asked or not analyses]


def _by_name(analyses: Sequence[Analysis], registry: Registry | None) -> dict[str, Analysis]:
    named: dict[str, Analysis] = {}
    for analysis in analyses:
        entry = (registry or Registry()).entry_of(analysis)
        name = analysis.name or (entry.name if entry else type(analysis).__name__)
        if name in named:
            raise InputError(f"two analyses are named '{name}'; give one of them `name = ...`")
        named[name] = analysis
    return named


def _under_posterior(analysis: Analysis, design: Design | None) -> bool:
    return analysis.under == "posterior" or (analysis.under is None and design is None)


def _labelled(label: str, check: Callable[..., object], *arguments: object) -> None:
    try:
        check(*arguments)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _put(tree: Tree, *path: str, value: Tree) -> None:
    for step in path[:-1]:
        tree = tree.setdefault(step, {})
    tree[path[-1]] = value
