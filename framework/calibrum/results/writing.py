"""Write results.h5 and summary.json."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from calibrum import hdf5
from calibrum.arrays import Array, Series, Tree, same_layout
from calibrum.evaluation.usage import Usage
from calibrum.journal.record import Record
from calibrum.loading.registry import Registry
from calibrum.numerics.batching import batches
from calibrum.results.file import FORMAT_VERSION
from calibrum.stages.findings import Findings


def write_results(
    folder: Path,
    summary: Tree,
    study: Tree,
    usages: Sequence[Usage],
    findings: Findings,
    registry: Registry,
) -> None:
    """Replace both files. A kill at any moment leaves each of them whole, old or new.

    The first of `usages` is that of the study's own model.
    """
    import h5py

    text = json.dumps(summary, indent=2, allow_nan=False)
    groups = dict(findings.arrays)
    # A report of the earlier result must not pass for one of this.
    (folder / "report.html").unlink(missing_ok=True)
    with (
        hdf5.replacing(folder / "results.h5") as partial,
        h5py.File(partial, "w", track_order=True, locking=False) as file,
    ):
        hdf5.write_tree(file, {"format": "calibrum", "format_version": FORMAT_VERSION})
        hdf5.write_tree(file, {"summary": text, "study": study})
        _write_runs(hdf5.subgroup(file, "runs"), usages[0].runs.records)
        for number, usage in enumerate(usages[1:], 1):
            group = hdf5.subgroup(hdf5.subgroup(file, "variant_runs"), str(number))
            hdf5.write_tree(group, {"model": usage.model, "cost": usage.cost})
            _write_runs(group, usage.runs.records)
        for name in ("posterior", "prior"):
            if name in groups:
                _write_draws(hdf5.subgroup(file, name), groups.pop(name))
        hdf5.write_tree(file, groups)
        if findings.surrogates:
            states = {name: fitted.state(registry) for name, fitted in findings.surrogates.items()}
            hdf5.write_tree(file, {"surrogates": states})
    with hdf5.replacing(folder / "summary.json") as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def _write_draws(group: Any, draws: Mapping[str, Array]) -> None:
    chains, length = next(iter(draws.values())).shape[:2]
    leading = [
        hdf5.coordinate(group, "chain", np.arange(chains)),
        hdf5.coordinate(group, "draw", np.arange(length)),
    ]
    for name, values in draws.items():
        further = hdf5.sized_dimensions(group, values.shape[2:])
        hdf5.write_array(group, hdf5.escape(name), values, leading + further)


def _write_runs(group: Any, records: Sequence[Record]) -> None:
    parameters, outputs = hdf5.subgroup(group, "parameters"), hdf5.subgroup(group, "outputs")
    if not records:
        return
    run = hdf5.coordinate(group, "run", np.arange(len(records)))
    points = [record.values for record in records]
    for name in points[0]:
        values = np.array([point[name] for point in points])
        further = hdf5.sized_dimensions(group, values.shape[1:])
        hdf5.write_array(parameters, hdf5.escape(name), values, [run, *further])
    for fact in ("status", "reason", "worker"):
        column = np.array([getattr(record, fact) for record in records], dtype=object)
        hdf5.write_array(group, fact, column, [run])
    for fact in ("started", "seconds"):
        hdf5.write_array(group, fact, np.array([getattr(r, fact) for r in records], float), [run])
    _write_outputs(group, outputs, records)


def _write_outputs(runs: Any, group: Any, records: Sequence[Record]) -> None:
    """One dataset (run, ...) for each output, NaN for a failed run and beyond a short one's end."""
    layouts = _layouts(records)
    datasets, coordinates = {}, hdf5.subgroup(runs, "coordinates")
    for name, (shape, shared) in layouts.items():
        axes = [runs["run"], *hdf5.sized_dimensions(runs, shape)]
        size = (len(records), *shape)
        datasets[name, "values"] = hdf5.attach(
            group.create_dataset(hdf5.escape(name), size, float), axes
        )
        if shared is None and shape:
            datasets[name, "along"] = hdf5.attach(
                coordinates.create_dataset(hdf5.escape(name), (size[0], size[-1]), float),
                [axes[0], axes[-1]],
            )
        elif shared is not None and shared.along is not None:
            axes = hdf5.sized_dimensions(runs, shared.along.shape)
            hdf5.write_array(coordinates, hdf5.escape(name), shared.along, axes)
    width = sum(dataset.size for dataset in datasets.values()) // len(records)
    for rows in batches(len(records), width):
        batch = [r.outputs() if r.status == "ok" else {} for r in records[rows]]
        for (name, part), dataset in datasets.items():
            block = np.full((len(batch), *dataset.shape[1:]), np.nan)
            for row, outputs in enumerate(batch):
                array = getattr(outputs.get(name), part, None)
                if array is not None and array.ndim == block.ndim - 1:
                    block[row, ...][tuple(slice(size) for size in array.shape)] = array
            dataset[rows] = block


def _layouts(records: Sequence[Record]) -> dict[str, tuple[tuple[int, ...], Series | None]]:
    """Each output's largest shape, and one run's series if all runs share their coordinates."""
    layouts: dict[str, tuple[tuple[int, ...], Series | None]] = {}
    for record in records:
        for name, series in (record.outputs() if record.status == "ok" else {}).items():
            shape, shared = layouts.setdefault(name, (series.values.shape, series))
            if shared is None or not same_layout(series, shared):
                if series.values.ndim == len(shape):
                    shape = tuple(map(max, shape, series.values.shape))
                layouts[name] = shape, None
    return layouts
