"""The order of a report, and the words that say how to read each plot."""

from collections.abc import Callable
from typing import TypeAlias

from calibrum import plots
from calibrum.plots.canvas import Figure
from calibrum.plots.posterior import MOST_PAIRED
from calibrum.report import provenance, tables
from calibrum.report.blocks import Block, picture, shortened
from calibrum.results.file import ResultFile

_Plot: TypeAlias = Callable[[ResultFile], Figure]

_CAPTIONS: dict[_Plot, str] = {
    plots.marginals: "The posterior (blue) over the prior (grey), on one scale of density. Where "
    "the posterior is far narrower, the axis follows it and the prior looks flat and low.",
    plots.fields: "The values of each vector parameter: the median and the central 90%, or maps "
    "of the posterior's mean and sd.",
    plots.corner: "The regions that hold 50% (dark) and 90% (light) of each pair. A slanted "
    "region means that the data fix a combination of the two better than either.",
    plots.correlations: "Rank correlations under the posterior.",
    plots.fit: "The measurements, with the central 90% of the model (dark) and of new "
    "measurements (light). Residuals should show no pattern, and 95% should lie in the grey band.",
    plots.discrepancy: "The model, and the model plus its inferred error: medians and central 90%.",
    plots.predictions: "The model's outputs under the posterior, with no noise: the median and "
    "the central 90%, or maps of the mean and sd.",
    plots.statistics: "How each output is distributed.",
    plots.outputs: "What the solver's runs gave.",
    plots.sensitivity: "Which inputs move each output. A first-order Sobol index is the share of "
    "the variance that an input causes alone; the total adds its interactions. Lines on the bars "
    "are 95% intervals.",
    plots.surrogate: "The surrogate at solver runs that it had not seen. Points that agree lie "
    "on the line.",
    plots.rounds: "The surrogate's error as runs were added.",
    plots.spectra: "The modes in order of size. Any in grey were left out.",
    plots.traces: "Chains that have converged overlap and show no trend, and their "
    "autocorrelation soon falls to zero.",
    plots.failures: "Failed runs in parameter space. Failures where the answer lies can bias it.",
    plots.workers: "Gaps are time spent between rounds, or idle workers. Long pauses between "
    "calls are left out.",
}


def sections(result: ResultFile, pictures: bool) -> dict[str, list[Block]]:
    """Every section that applies, by its title. Without `pictures`, only the tables of findings."""
    summary = result.summary()
    many = len(summary.get("posterior", ())) > MOST_PAIRED

    def draw(*wanted: _Plot) -> list[Block | None]:
        return [picture(plot, result, _CAPTIONS[plot]) for plot in wanted if pictures]

    message = summary.get("fit", {}).get("message")
    explained = [shortened(message)] if message and summary["fit"]["adequate"] else []
    statistics = draw(plots.statistics)
    if "posterior" not in summary and not any(statistics):
        statistics = draw(plots.outputs)
    contents: dict[str, list[Block | None]] = {
        "Posterior": [
            tables.posterior(result),
            tables.optimised(summary),
            *draw(plots.marginals, plots.fields, plots.corner),
            *(draw(plots.correlations) if many else []),
        ],
        "Fit to the data": [*explained, tables.fit(summary), *draw(plots.fit, plots.discrepancy)],
        "Predictions": [tables.predictions(summary), *draw(plots.predictions)],
        "Outputs": [*tables.statistics(summary), *statistics],
        "Sensitivity": [*draw(plots.sensitivity), *tables.sensitivity(summary, folded=pictures)],
        "Further stages": list(tables.stages(summary)),
    }
    if pictures:
        timing = tables.workers(result)
        contents |= {
            "Checks": [tables.checks(summary)],
            "Surrogate": [*tables.surrogates(summary), *draw(plots.surrogate, plots.rounds)],
            "Reduction": [*tables.reduction(summary), *draw(plots.spectra)],
            "Chains": draw(plots.traces),
            "Failed runs": [tables.failures(summary), *draw(plots.failures)],
            "Workers": [timing, *draw(plots.workers)] if timing else [],
            "Provenance": provenance.blocks(result),
        }
    return {title: list(filter(None, blocks)) for title, blocks in contents.items() if any(blocks)}
