"""A sparse linear system that is affine in the parameters, and its projection onto a chaos."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from calibrum import Array, InputError, Prior, suggest
from calibrum_plugins.numerics.chaos import SCORES, WEIGHTS, variables_of
from calibrum_plugins.numerics.index_sets import distinct

_KEYS = ("matrix", "rhs", "matrix_terms", "rhs_terms", "observe")
_MOST_CORNERS = 64


class AffineSystem:
    """(matrix + sum x_k matrix_terms[k]) u = rhs + sum x_k rhs_terms[k], for coordinates x_k."""

    def __init__(self, prior: Prior, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping) or not {"matrix", "rhs"} <= given.keys():
            raise InputError("the system must be a dictionary with at least 'matrix' and 'rhs'")
        for key in given:
            if key not in _KEYS:
                raise InputError(f"the system has an unknown key '{key}'; {suggest(key, _KEYS)}")
        self.prior = prior
        self.rhs = np.array(given["rhs"], dtype=float).ravel()
        self.size = len(self.rhs)
        self.matrix = self._matrix(given["matrix"], "matrix")
        self.observe = sparse.csr_array(given.get("observe", sparse.eye_array(self.size)))
        if self.observe.shape[1:] != (self.size,):
            raise InputError(f"observe: expected {self.size} columns, found {self.observe.shape}")
        self.matrix_terms: dict[int, Any] = {}
        self.rhs_terms: dict[int, Array] = {}
        medians = prior.values(prior.quantiles([0.5]))
        fixed = {name: medians[name][0] for name in medians if not prior.marginals[name].size}
        for name, term in given.get("matrix_terms", {}).items():
            matrix = self._matrix(term, f"matrix_terms['{name}']")
            if name in fixed:
                self.matrix = self.matrix + fixed[name] * matrix
            else:
                self.matrix_terms[self._axis(name)] = matrix
        for name, term in given.get("rhs_terms", {}).items():
            if (vector := np.asarray(term, dtype=float).ravel()).size != self.size:
                raise InputError(
                    f"rhs_terms['{name}']: expected {self.size} values, found {vector.size}"
                )
            if name in fixed:
                self.rhs += fixed[name] * vector
            else:
                self.rhs_terms[self._axis(name)] = vector

    def require_positive_definite(self) -> None:
        """Refuse a matrix that is not positive definite at the corners of the prior.

        An unbounded input is taken 8 standard deviations out. Past 6 inputs, the corners tried
        are those that make some diagonal entry smallest.
        """
        axes = list(self.matrix_terms)
        ends = self.prior.from_normal(np.outer([-8, 8], np.ones(self.prior.dimension)))
        low, high = ends[:, axes]
        if 2 ** len(axes) <= _MOST_CORNERS:
            corners = np.array(list(product(*zip(low, high, strict=True))))
        else:
            slopes = np.array([term.diagonal() for term in self.matrix_terms.values()]).T
            corners = np.where(slopes < 0, high, low)
            lowest = self.matrix.diagonal() + np.vecdot(slopes, corners)
            typical = np.abs(self.matrix.diagonal()) + np.abs(slopes) @ (high - low)
            corners = distinct(corners[np.argsort(lowest / np.where(typical, typical, 1))])[0][:8]
        for corner in corners:
            if _factorise(self._at(corner)) is None:
                at = ", ".join(
                    f"{self.prior.names[a]} = {x:.4g}" for a, x in zip(axes, corner, strict=True)
                )
                raise InputError(
                    f"the system's matrix is not positive definite at {at}; stochastic Galerkin "
                    "needs that all over the prior, so bound the inputs or use 'pce'"
                )

    def project(self, indices: Array) -> Array:
        """The chaos coefficients (p, m) of the output, by conjugate gradients.

        The coupled matrix is never formed, and the mean matrix is its preconditioner.
        """
        couplings = {
            axis: self._coupling(indices, axis) for axis in self.matrix_terms | self.rhs_terms
        }
        shape = (len(indices), self.size)
        rhs = np.zeros(shape)
        rhs[0] = self.rhs
        for axis, vector in self.rhs_terms.items():
            rhs += couplings[axis][:, [0]].toarray() * vector
        mean = _factorise(self._at([couplings[axis][0, 0] for axis in self.matrix_terms]))

        def apply(flat: Array) -> Array:
            u = flat.reshape(shape)
            result = u @ self.matrix
            for axis, term in self.matrix_terms.items():
                result += couplings[axis] @ u @ term
            return result.ravel()

        def precondition(flat: Array) -> Array:
            return mean.solve(flat.reshape(shape).T).T.ravel()

        operator, inverse = (
            linalg.LinearOperator((rhs.size, rhs.size), action, dtype=float)
            for action in (apply, precondition)
        )
        solution, stalled = linalg.cg(operator, rhs.ravel(), rtol=1e-12, maxiter=5000, M=inverse)
        if stalled:
            raise InputError("the Galerkin system did not converge: its matrix is near to singular")
        return solution.reshape(shape) @ self.observe.T

    def _coupling(self, indices: Array, axis: int) -> Any:
        """G[i, j] = E[x Psi_i Psi_j] for one input x. Terms couple if they differ in it alone."""
        variable = variables_of(self.prior).axes[axis]
        degrees = indices[:, axis].astype(int)
        values = variable.family.values(variable.nodes, degrees.max())
        moments = values.T * (WEIGHTS * variable.marginal.from_normal(SCORES)) @ values
        moments[np.abs(moments) < 1e-13 * np.abs(moments).max()] = 0
        others = distinct(np.where(np.arange(indices.shape[1]) == axis, 0, indices))[1]
        member = sparse.csr_array((np.ones(len(others)), (np.arange(len(others)), others)))
        i, j = (member @ member.T).nonzero()
        coupling = sparse.csr_array((moments[degrees[i], degrees[j]], (i, j)))
        coupling.eliminate_zeros()
        return coupling

    def _at(self, values: Any) -> Any:
        terms = zip(values, self.matrix_terms.values(), strict=True)
        return sum((value * term for value, term in terms), self.matrix)

    def _axis(self, name: str) -> int:
        if name not in self.prior.names:
            hint = suggest(name, self.prior.names)
            raise InputError(f"the system has a term for '{name}', which is no parameter; {hint}")
        return self.prior.names.index(name)

    def _matrix(self, given: Any, label: str) -> Any:
        matrix = sparse.csr_array(
            given if sparse.issparse(given) else np.atleast_2d(given), dtype=float
        )
        if matrix.shape != (self.size, self.size):
            raise InputError(
                f"{label}: expected shape {self.size, self.size}, found {matrix.shape}"
            )
        if not abs(matrix - matrix.T).max() <= 1e-10 * abs(matrix).max():
            raise InputError(f"{label} must be finite and symmetric")
        return matrix


def _factorise(matrix: Any) -> Any:
    """The factors of a symmetric matrix, or None unless it is positive definite."""
    try:
        factors = linalg.splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:
        return None
    definite = (factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all()
    return factors if definite else None
