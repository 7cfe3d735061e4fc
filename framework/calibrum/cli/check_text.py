"""What `calibrum check` shows: how a study was understood, and what one solver run gives."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from calibrum.arrays import Array, Outputs
from calibrum.errors import InputError, RunFailed
from calibrum.loading.description import describe
from calibrum.observations.comparison import Comparison
from calibrum.results.text import number, table
from calibrum.study.study import Study
from calibrum.workers.single_runs import read_folder, try_once

_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def inputs(study: Study) -> str:
    """The priors' quantiles and the measurements."""
    prior = study.prior
    if prior.dependence.constraints:
        quantiles = np.quantile(prior.sample(20_000, np.random.default_rng(0)), _LEVELS, axis=0)
    else:
        quantiles = prior.quantiles(_LEVELS)
    rows = []
    for name, marginal in prior.marginals.items():
        kind = describe(marginal, study.origin.registry)["prior"]
        first = prior.columns[name].start
        shown = quantiles[:, first] if marginal.size else prior.values(quantiles)[name]
        label = f"{name}[0:{marginal.size}]" if marginal.vector else name
        user = "model" if name in study.inputs.marginals else "noise"
        rows.append([label, kind, user, *map(number, shown.tolist())])
    parts = [table(["Parameter", "prior", "used by", *(f"{q:.0%}" for q in _LEVELS)], rows)]
    if study.comparison:
        rows = [
            [
                name,
                str(read.measured.sum()),
                str((~read.measured).sum()),
                _span(read.measurements.values),
                _span(read.measurements.along),
            ]
            for name, read in study.comparison.rows.items()
        ]
        parts.append(table(["Observations", "rows", "empty", "values", "along"], rows))
    return "\n\n".join(parts)


def one_run(study: Study, made_by_hand: Path | None) -> str:
    """Run the solver at the prior's centre, or read a folder. Raise `InputError` if that fails."""
    point = study.inputs.quantiles([0.5])
    if not study.inputs.admits(point).all():
        point = study.inputs.sample(1, np.random.default_rng(0))
    values = {n: v[0] if v.ndim > 1 else v[0].item() for n, v in study.inputs.values(point).items()}
    if made_by_hand:
        record, what = read_folder(study.model, values, made_by_hand), f"Reading {made_by_hand}"
    else:
        folder = Path(tempfile.mkdtemp(prefix="check-", suffix=".out", dir=study.folder))
        try:
            record = try_once(study.model, values, folder / "run")
        except BaseException:
            shutil.rmtree(folder)
            raise
        if record.status == "ok" or not any(folder.iterdir()):
            shutil.rmtree(folder)
        scalars = [f"{name} = {number(v)}" for name, v in values.items() if np.ndim(v) == 0]
        what = f"The run at {', '.join(scalars) or 'the centre of the prior'}"
    if record.status != "ok":
        kept = f"\nIts folder is {record.folder}" if record.folder and not made_by_hand else ""
        raise InputError(f"{what} {record.status}: {record.reason}{kept}")
    outputs = record.outputs()
    rows = [
        [name, " x ".join(map(str, series.values.shape)) or "1", *map(_span, vars(series).values())]
        for name, series in outputs.items()
    ]
    parts = [
        f"{what} took {record.seconds:.3g} s.",
        table(["Output", "size", "values", "along"], rows),
    ]
    if study.comparison:
        parts.append(_misfits(study.comparison, outputs))
    return "\n\n".join(parts)


def _misfits(comparison: Comparison, outputs: Outputs) -> str:
    try:
        predicted = comparison.predict_run(outputs)
    except RunFailed as error:
        raise InputError(str(error)) from None
    likelihood = comparison.likelihood
    residuals = likelihood.observed - predicted
    rows = [
        [name, _span(predicted[part]), number(float(np.sqrt(np.mean(residuals[part] ** 2))))]
        for name, part in likelihood.rows.items()
    ]
    return table(["Compared with", "predicted", "rms difference"], rows)


def _span(values: Array | None) -> str:
    if values is None:
        return "-"
    return " to ".join(dict.fromkeys(number(float(end)) for end in (values.min(), values.max())))
