"""Runs that close in on the jumps and kinks of a model."""

from itertools import product
from typing import ClassVar

import numpy as np

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior, Tree
from calibrum_plugins.designs.samples import RunCount, sobol_stream
from calibrum_plugins.numerics.partition import Partitioner, local_basis
from calibrum_plugins.surrogates.multi_element import ElementOptions

_INSET = 1e-4
_MOST_CORNERS = 32
_RUNS_PER_CHECK = 5


class MultiElement(Design, ElementOptions):
    """Adds runs where the `multi-element` surrogate errs most, until it meets its tolerance.

    Every fifth run is a check, drawn from the prior. A larger design reuses a smaller one.
    """

    representative: ClassVar[bool] = False

    runs: RunCount
    """The most runs."""

    def implied_surrogate(self) -> Tree:
        shared = {name: getattr(self, name) for name in ElementOptions.model_fields}
        return {"kind": "multi-element", **shared}

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        if prior.dependence.constraints:
            raise InputError("its boxes cannot follow constraints; use the 'sobol' design")
        count = max(32, 4 * len(local_basis(prior.dimension, self.degree)))
        return prior.from_unit(_stratified(count, prior.dimension, rng))[: self.runs]

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        checks, probed = sobol_stream(prior.dimension, rng.spawn(1)[0]), set[bytes]()
        points, drawn = np.empty((0, prior.dimension)), np.empty(0, dtype=bool)
        batch, outputs = self.points(prior, rng), []
        while len(batch):
            check = np.arange(len(points), len(points) + 2 * len(batch)) % _RUNS_PER_CHECK == 0
            check = check[np.cumsum(~check) <= len(batch)][: self.runs - len(points)]
            added = np.empty((len(check), prior.dimension))
            added[check] = prior.from_unit(np.maximum(checks(int(check.sum())), _INSET**2))
            added[~check] = batch[: (~check).sum()]
            points, drawn = np.vstack([points, added]), np.r_[drawn, check]
            outputs.append(evaluate(added))
            unit, y = prior.to_unit(points), np.vstack(outputs)
            ok = np.isfinite(y).all(axis=1)
            if len(points) == self.runs or (ok & ~drawn).sum() < 2:
                break
            # A check steers nothing: with runs added around it, it would no longer tell the error.
            wanted = _wanted(self._on(unit, y, ok & ~drawn), probed, rng)
            if not len(wanted):
                # Only before stopping does one that found something new cease to be a check.
                partitioner = self._on(unit, y, ok)
                rough = list(filter(partitioner.is_rough, partitioner.elements()[0]))
                drawn[np.flatnonzero(ok)[[element.worst for element in rough]]] = False
                wanted = _wanted(self._on(unit, y, ok & ~drawn), probed, rng)
            batch = prior.from_unit(wanted)
        return Layout(points, drawn, details={"checks": int(drawn.sum())})

    def _on(self, unit: Array, y: Array, chosen: Array) -> Partitioner:
        return self.partitioner(unit[chosen], y[chosen] - y[chosen][0])


def _wanted(partitioner: Partitioner, probed: set[bytes], rng: np.random.Generator) -> Array:
    """Points of the unit cube: in the worst elements, and at the corners of those that seem fine.

    `probed` holds the elements whose corners have been run, and is added to.
    """
    elements = sorted(partitioner.elements()[0], key=lambda element: -element.error)
    largest = next((element.error for element in elements if partitioner.is_rough(element)), 0)
    dimension, variance = partitioner.unit.shape[1], partitioner.y.var(axis=0).sum()
    count, wanted = max(4, len(partitioner.basis) // 2), [partitioner.unit[:0]]
    for element in elements:
        low, width = element.low, element.high - element.low
        if not partitioner.is_rough(element):
            box = np.r_[low, width].tobytes()
            if box not in probed and element.probability * variance > largest:
                probed.add(box)
                wanted.append(low + width * _corners(dimension, rng))
        elif element.error >= largest / 4:
            near = np.clip(partitioner.unit[element.worst] - width / 8, low, low + 3 * width / 4)
            wanted.append(low + width * _stratified(count, dimension, rng))
            wanted.append(near + width / 4 * _stratified(count, dimension, rng))
    return np.vstack(wanted)


def _stratified(count: int, dimension: int, rng: np.random.Generator) -> Array:
    slices = rng.random((count, dimension)).argsort(axis=0)
    return (slices + rng.uniform(_INSET, 1 - _INSET, slices.shape)) / count


def _corners(dimension: int, rng: np.random.Generator) -> Array:
    """Points just inside the corners of the unit cube. A flat jump cannot hide from all of them."""
    if 2**dimension <= _MOST_CORNERS:
        upper = np.array(list(product([False, True], repeat=dimension)))
    else:
        upper = rng.random((_MOST_CORNERS, dimension)) < 0.5
    return np.where(upper, 1 - _INSET, _INSET)
