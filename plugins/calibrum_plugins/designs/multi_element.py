"""Runs that close in on the jumps and kinks of a model."""

from typing import ClassVar

import numpy as np

from calibrum import Array, Design, Evaluate, InputError, Layout, Prior, Tree
from calibrum_plugins.designs.samples import Runs
from calibrum_plugins.numerics.partition import Element, local_basis
from calibrum_plugins.surrogates.multi_element import Refinement

_INSET = 1e-4


class MultiElement(Design, Refinement):
    """Adds runs where the `multi-element` surrogate errs most, until it meets its tolerance.

    A larger design reuses the runs of a smaller one.
    """

    representative: ClassVar[bool] = False

    runs: Runs
    """The most runs."""

    def implied_surrogate(self) -> Tree:
        shared = {name: getattr(self, name) for name in Refinement.model_fields}
        return {"kind": "multi-element", **shared}

    def points(self, prior: Prior, rng: np.random.Generator) -> Array:
        if prior.dependence.constraints:
            raise InputError("its boxes cannot follow constraints; use the 'sobol' design")
        count = max(32, 4 * len(local_basis(prior.dimension, self.degree)))
        return prior.from_unit(_stratified(count, prior.dimension, rng))[: self.runs]

    def lay_out(self, prior: Prior, evaluate: Evaluate, rng: np.random.Generator) -> Layout:
        points = self.points(prior, rng)
        y = evaluate(points)
        probed: set[bytes] = set()
        while (ok := np.isfinite(y).all(axis=1)).sum() > 1 and len(points) < self.runs:
            partitioner = self.partitioner(prior.to_unit(points[ok]), y[ok] - y[ok][0])
            elements = sorted(partitioner.elements()[0], key=lambda element: -element.error)
            floor = partitioner.tolerance**2
            rough = [e for e in elements if e.error > floor and partitioner.can_cut(e).any()]
            worst = [element for element in rough if element.error >= rough[0].error / 4]
            count = max(8, len(partitioner.basis))
            added = [
                element.low
                + _stratified(count, prior.dimension, rng) * (element.high - element.low)
                for element in worst
            ]
            for element in elements:
                if (
                    element.error <= floor
                    and (box := np.r_[element.low, element.high].tobytes()) not in probed
                ):
                    probed.add(box)
                    added.append(_inner_faces(element, rng))
            if not sum(map(len, added)):
                break
            batch = prior.from_unit(np.vstack(added))[: self.runs - len(points)]
            points, y = np.vstack([points, batch]), np.vstack([y, evaluate(batch)])
        return Layout(points)


def _stratified(count: int, dimension: int, rng: np.random.Generator) -> Array:
    slices = rng.random((count, dimension)).argsort(axis=0)
    return (slices + rng.uniform(_INSET, 1 - _INSET, slices.shape)) / count


def _inner_faces(element: Element, rng: np.random.Generator) -> Array:
    """A point just inside each face that touches another element, where a jump could hide."""
    dimension = len(element.low)
    local = rng.uniform(_INSET, 1 - _INSET, (2, dimension, dimension))
    np.fill_diagonal(local[0], _INSET)
    np.fill_diagonal(local[1], 1 - _INSET)
    inner = np.array([element.low > 0, element.high < 1])
    return element.low + local[inner] * (element.high - element.low)
