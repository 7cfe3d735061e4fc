"""Put a fitted surrogate to the test: on runs that it has not seen, and where there are no runs."""

from dataclasses import dataclass

import numpy as np

from calibrum.arrays import Array
from calibrum.errors import InputError
from calibrum.numerics.batching import IN_CACHE, batches
from calibrum.numerics.ensemble import Ensemble, varies
from calibrum.observations.reducer import Reducer, Reduction, Snapshots
from calibrum.priors.prior import latin_hypercube
from calibrum.surrogates.approximation import Approximation
from calibrum.surrogates.error import SurrogateError
from calibrum.surrogates.predictor import Predictor

_FEWEST_UNSEEN = 5
"""Fewer held-out runs than this say too little, and the error counts as infinite."""
_MANY_RUNS = 200
"""From here on, five folds leave enough runs in each, and take half the refits of ten."""
_ONE_SIDED_95 = 1.645
_MOST_PROBES = 2000
_FEWEST_PROBES = 200
_PROBED_VALUES = 400_000


@dataclass(frozen=True)
class HeldOutRuns:
    """Runs, what the surrogate predicted for each without having seen it, and its error."""

    rows: Array
    """Which of the training runs (k,) were held out."""
    predicted: Ensemble
    """Their predictions, k realisations."""
    weights: Array
    """The share (k,) of the prior that each stands for."""
    error: SurrogateError


def hold_out(fitted: Approximation) -> HeldOutRuns:
    """Measure the error of a surrogate that holds its training runs.

    Held-out runs show the error only where runs lie, and a polynomial can be wild beyond them. So
    the error is never less than how far the fit moves over the whole prior when runs are left out.
    """
    assert fitted.training
    (x, y), predictor, reduction = fitted.training, fitted.predictor, fitted.reduction
    target = reduction.reduce(y) if reduction else y
    folds = _fold_of_each(x, fitted.block)
    predicted = None if fitted.block > 1 or predictor.needs_refits() else predictor.held_out()
    drift = np.zeros(fitted.size)
    if predicted is None:
        predicted, drift = _cross_validate(fitted, target, folds)

    held = ~np.isnan(predicted).all(axis=1)
    discarded = np.zeros(fitted.size)
    if reduction and (reducer := fitted.surrogate.reducer):
        discarded = _truncation_error(reducer, reduction, x, y, folds)

    def judged_by(weights: Array) -> HeldOutRuns:
        counted = np.where(held, weights, 0)
        rows = np.flatnonzero(counted)
        share = weights[rows] / (weights[rows].sum() or 1)
        residuals = _difference(fitted, predicted[rows], target[rows])
        learning = np.maximum(_mean_square(residuals, share), drift)
        # Runs that judge nothing, such as a grid's nodes, still show that an output varies.
        variance = _variance_of(y, counted + 1e-6 * weights.mean() + 1e-300)
        error = SurrogateError(learning, discarded, variance, _margin(residuals, share))
        return HeldOutRuns(rows, fitted.outputs_of(predicted[rows]), share, error)

    # Weights let every run count, but only draws are free of an adaptive design's bias.
    weightings = [w for w in (predictor.run_weights(), fitted.drawn) if w is not None]
    trials = map(judged_by, weightings or [np.ones(len(x))])
    return max(trials, key=lambda trial: trial.error.total * trial.error.margin)


def _margin(residuals: Ensemble, weights: Array) -> float:
    rows, basis = residuals.factors, residuals.basis
    with np.errstate(all="ignore"):
        squares = np.vecdot(rows if basis is None else rows @ (basis @ basis.T), rows)
        spread = np.linalg.norm(weights * (squares / (weights @ squares) - 1))
    return float(np.sqrt(1 + _ONE_SIDED_95 * np.nan_to_num(spread)))


def _cross_validate(fitted: Approximation, target: Array, folds: Array) -> tuple[Array, Array]:
    """Each run's prediction (n, r) from the other folds, and the refits' mean square drift (m,)."""
    assert fitted.training
    x, predictor = fitted.training[0], fitted.predictor
    predicted, nothing = np.full_like(target, np.nan), np.zeros(fitted.size)
    if not folds.any():
        return predicted, nothing
    count = int(np.clip(_PROBED_VALUES // target.shape[1], _FEWEST_PROBES, _MOST_PROBES))
    probes = latin_hypercube(fitted.prior, count, np.random.default_rng(0))
    at_probes, drifts = predictor.predict(probes), []
    for fold in np.unique(folds):
        unseen = folds == fold
        try:
            refit = fitted.surrogate.learn(fitted.prior, x[~unseen], target[~unseen])
        except InputError:
            # The runs are only just enough for this surrogate, so its error cannot be measured.
            return np.full_like(target, np.nan), nothing
        predicted[unseen] = refit.predict(x[unseen])
        aligned = _aligned(predictor, refit) if fitted.linear else None
        if aligned:
            drifts.append(_difference(fitted, *aligned).sum_of_squares())
        else:
            moved = _difference(fitted, refit.predict(probes), at_probes)
            drifts.append(moved.sum_of_squares() / count)
    return predicted, np.nan_to_num(np.mean(drifts, axis=0), nan=np.inf, posinf=np.inf)


def _aligned(one: Predictor, other: Predictor) -> tuple[Array, Array] | None:
    """The coefficients of two expansions on the union of their terms, if they have the same kind.

    Their distance is exact, where draws would miss the far tail in which a high degree lives.
    """
    first, second = one.spectrum(), other.spectrum()
    if not first or not second or first.degrees is None or second.degrees is None:
        return None
    if first.family != second.family:
        return None
    terms, row = np.unique(np.vstack([first.degrees, second.degrees]), axis=0, return_inverse=True)
    left, right = np.zeros((2, len(terms), first.coefficients.shape[1]))
    left[row[: len(first.degrees)]] = first.coefficients
    right[row[len(first.degrees) :]] = second.coefficients
    return left, right


def _difference(fitted: Approximation, left: Array, right: Array) -> Ensemble:
    """The outputs of one set of learnt values (k, r), minus those of another."""
    one, other = fitted.outputs_of(left), fitted.outputs_of(right)
    return Ensemble(one.factors - other.factors, one.basis)


def _fold_of_each(x: Array, block: int) -> Array:
    """The fold (n,) in which each run is held out. Repeats of a point, or a block, share one."""
    if block > 1:
        group = np.arange(len(x)) // block
    else:
        rounded = np.round((x - x[0]) / np.maximum(np.ptp(x, axis=0), 1e-300), 7)
        group = np.unique(rounded, axis=0, return_inverse=True)[1].ravel()
    order = np.random.default_rng(0).permutation(group.max() + 1)
    return order[group] % (5 if len(x) >= _MANY_RUNS else 10)


def _mean_square(residuals: Ensemble, weights: Array) -> Array:
    """The weighted mean square (m,) of residuals, with no offset. Weights sum to 1."""
    if len(residuals) < _FEWEST_UNSEEN:
        return np.full(residuals.size, np.inf)
    scaled = np.sqrt(weights)[:, None] * residuals.factors
    return np.nan_to_num(
        Ensemble(scaled, residuals.basis).sum_of_squares(), nan=np.inf, posinf=np.inf
    )


def _variance_of(y: Array, weights: Array) -> Array:
    """The weighted variance (m,) of runs y (n, m), without a copy of a large field."""
    share = weights / weights.sum()
    variance = np.empty(y.shape[1])
    for columns in batches(y.shape[1], len(y), IN_CACHE, fewest=256):
        part = y[:, columns] - y[0, columns]
        part -= share @ part
        variance[columns] = share @ np.square(part, out=part)
    return np.where(varies(y[0], variance), variance, 0)


def _truncation_error(
    reducer: Reducer, reduction: Reduction, x: Array, y: Array, folds: Array
) -> Array:
    """The mean square (m,) of what a reducer loses of runs that it was not fitted to."""
    if len(y) < _FEWEST_UNSEEN or not folds.any():
        return np.full(y.shape[1], np.inf)
    if (lost := reduction.held_out_loss(y, folds)) is not None:
        return lost
    lost = np.zeros(y.shape[1])
    for unseen in (folds == fold for fold in np.unique(folds)):
        refitted = reducer.fit(Snapshots(y[~unseen], x[~unseen]))
        lost += Ensemble(y[unseen] - refitted.expand(refitted.reduce(y[unseen]))).sum_of_squares()
    return lost / len(y)
