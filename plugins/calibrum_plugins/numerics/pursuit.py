"""Sparse regression by forward selection, with a price on each term.

At each step the term that lowers the residual most, net of its price, joins the fit (orthogonal
least squares). Everything is updated from rows of the Gram matrix. The path is cut where the
estimated prediction error, prices included, is least. That estimate is the one of Chapelle,
Vapnik and Bengio (2002) for orthonormal terms: residual variance times 1 + trace(Gram^-1).
"""

from dataclasses import dataclass

import numpy as np

from calibrum import Array

_PATIENCE = 30
"""The path ends after so many terms in a row that have not lowered the score."""
_GRAM_ROWS_AT_ONCE = 32
_MOST_CHOSEN = 1500
_EXACT = 1e-28


@dataclass(frozen=True)
class Selection:
    """The terms that a pursuit chose, and what it takes to fit any outputs to them."""

    chosen: Array
    """Indices (k,) of the terms."""
    inverse: Array
    """The inverse (k, k) of the Cholesky factor of their Gram matrix."""
    score: float
    """The logarithm of the estimated squared error, plus prices. Lower is better."""

    def solve(self, terms: Array, y: Array) -> Array:
        """Least-squares coefficients (k, m) for y (n, m), given all the terms (p, n)."""
        columns = terms[self.chosen]
        coefficients = self.inverse.T @ (self.inverse @ (columns @ y))
        # One refinement wins back the digits that the normal equations lose.
        residuals = y - columns.T @ coefficients
        return coefficients + self.inverse.T @ (self.inverse @ (columns @ residuals))


def pursue(terms: Array, y: Array, prices: Array) -> Selection:
    """Choose among terms (p, n), the constant first, for centred outputs y (n, m).

    A price (p,) is twice the log odds against a term. It keeps a term that fits the residual by
    chance, as one of thousands will, from passing for a real one.
    """
    count, runs = terms.shape
    # With more candidates than runs, a long enough path fits anything.
    most = min(count if count < runs else max(3 * runs // 4, 1), _MOST_CHOSEN)
    norms = np.einsum("pn,pn->p", terms, terms)
    remaining, negligible = norms.copy(), 1e-10 * norms + 1e-300
    correlations = y.T @ terms.T
    factor, inverse = np.empty((most, count)), np.zeros((most, most))
    projections, chosen = np.empty((most, y.shape[1])), np.empty(most, dtype=int)
    gram: dict[int, Array] = {}
    merit = np.zeros(count)
    total = unexplained = measured = float(np.vdot(y, y))
    trace, paid, breadth, term = 0.0, 0.0, 1.0, 0
    best = (np.inf, 1)
    for k in range(most):
        if term not in gram:
            gram |= _gram_rows(terms, term, merit, gram)
        pivot, overlap = np.sqrt(remaining[term]), factor[:k, term].copy()
        row = np.divide(gram.pop(term) - overlap @ factor[:k], pivot, out=factor[k])
        inverse[k, :k], inverse[k, k] = overlap @ inverse[:k, :k] / -pivot, 1 / pivot
        chosen[k], projections[k] = term, correlations[:, term] / pivot
        correlations -= projections[k, :, None] * row
        remaining -= row * row
        remaining[term] = 0
        unexplained -= projections[k] @ projections[k]
        if unexplained < 1e-3 * measured or k % 64 == 0:
            # Subtraction loses digits, so the residual is measured afresh now and then.
            solution = inverse[: k + 1, : k + 1].T @ projections[: k + 1]
            residuals = y - terms[chosen[: k + 1]].T @ solution
            unexplained = measured = float(np.vdot(residuals, residuals))
            breadth = _independent_outputs(residuals)
        trace += inverse[k] @ inverse[k]
        freedom = max(runs - k - 1, 1)
        paid += prices[term] / breadth / freedom
        error = max(unexplained, _EXACT * total, 1e-300) / freedom * (1 + trace)
        best = min(best, (np.log(error) + paid, k + 1))
        if k + 1 - best[1] >= _PATIENCE or unexplained <= _EXACT * total:
            break
        gains = np.einsum("mp,mp->p", correlations, correlations) / np.maximum(
            remaining, negligible
        )
        merit = gains - prices * (unexplained / freedom / breadth)
        merit[remaining <= negligible] = -np.inf
        term = int(merit.argmax())
        if merit[term] == -np.inf:
            break
    score, size = best
    return Selection(chosen[:size], inverse[:size, :size], score)


def _gram_rows(terms: Array, needed: int, merit: Array, held: dict[int, Array]) -> dict[int, Array]:
    """The row of one term, and in the same matrix product those likeliest to be needed next."""
    order = np.argsort(-merit, kind="stable")[: 2 * _GRAM_ROWS_AT_ONCE].tolist()
    wanted = [needed, *(t for t in order if t not in held and t != needed)][:_GRAM_ROWS_AT_ONCE]
    return dict(zip(wanted, terms[wanted] @ terms.T, strict=True))


def _independent_outputs(residuals: Array) -> float:
    """How many outputs the residuals amount to. A chance fit to several at once is rarer."""
    covariance = residuals.T @ residuals
    size = np.trace(covariance)
    return 1 / np.sum((covariance / size) ** 2) if size else 1.0
