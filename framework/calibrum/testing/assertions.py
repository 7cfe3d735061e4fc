"""Assertions that several suites share."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calibrum import Array, Series, Tree
from calibrum.hdf5 import read_tree, write_tree

MOST_STANDARD_ERRORS = 4.5
"""A right plugin exceeds this in one of 150,000 comparisons."""
LONGEST_WAIT = 300
"""Seconds after which another process is taken to hang. A queue or a busy machine can be slow."""


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Array]]:
    """The arrays in nested dictionaries and series, each with its path."""
    if isinstance(tree, Series):
        tree = vars(tree)
    if isinstance(tree, Mapping):
        for key, part in tree.items():
            yield from leaves(part, f"{path}/{key}".lstrip("/"))
    elif tree is not None:
        yield path or "the result", np.asarray(tree)


def assert_close(found: Any, expected: Any, advice: str, tolerance: float = 1e-8) -> None:
    """Compare each expected array with the one found, within a share of its largest value."""
    arrays = dict(leaves(found))
    wanted = dict(leaves(expected))
    assert wanted, f"nothing is expected, so nothing is tested ({advice})"
    for path, right in wanted.items():
        assert path in arrays, f"{advice}: there is no '{path}' among {list(arrays)}"
        array = arrays[path]
        assert array.shape == right.shape, (
            f"{advice}: {path} has shape {array.shape}, expected {right.shape}"
        )
        slack = tolerance * np.abs(right[np.isfinite(right)]).max(initial=0)
        np.testing.assert_allclose(array, right, rtol=0, atol=slack, err_msg=f"{advice}: {path}")


def assert_shape(array: Any, shape: tuple[int, ...], what: str) -> None:
    found = array.shape if isinstance(array, np.ndarray) else type(array).__name__
    assert found == shape, f"{what} must be an array of shape {shape}, found {found}"


def assert_rowwise(function: Callable[[Array], Any], rows: Array, what: str) -> None:
    """Check that a function changes no row, and treats each whatever else is in the batch."""
    given = rows.copy()
    together = np.array(function(given))
    assert np.array_equal(given, rows), f"{what} must not change its argument"
    for part in (slice(1), slice(None, 0, -1)):
        advice = f"{what} must give each row the same answer in any batch"
        assert_close(function(rows[part].copy()), together[part], advice, 1e-6)


def assert_standard_normal(scores: ArrayLike, advice: str) -> None:
    """Check the means and covariances of independent draws (n, k) of k normal scores."""
    scores = np.asarray(scores)
    count, size = scores.shape
    products = (scores.T @ scores / count - np.eye(size)) / np.sqrt(1 + np.eye(size))
    for name, errors in {"mean": scores.mean(axis=0), "covariance": products}.items():
        worst = np.abs(errors).max() * np.sqrt(count)
        assert worst < MOST_STANDARD_ERRORS, (
            f"{advice}: the {name} is wrong by {worst:.1f} standard errors"
        )


def assert_json(values: Tree, what: str) -> None:
    """Check that values can go into a summary, which converts numpy's types."""
    try:
        json.dumps(values, default=lambda value: value.tolist())
    except (AttributeError, TypeError):
        raise AssertionError(f"{what} must hold only JSON values, found {values}") from None


def through_hdf5(tree: Tree) -> Tree:
    """What comes back when a tree is stored as in results.h5."""
    import h5py

    with h5py.File(io.BytesIO(), "w") as file:
        write_tree(file, tree)
        return read_tree(file)
