"""The Hilbert-Schmidt independence criterion (Gretton et al. 2008; Da Veiga 2015)."""

import numpy as np
from pydantic import Field
from scipy.special import gammaincc

from calibrum import Analysis, Array, Ensemble, InputError, Response, Source, Statistics, varies
from calibrum_plugins.designs.factors import factors_of
from calibrum_plugins.numerics.kernels import squared_distances

_FEWEST = 10


class Hsic(Analysis):
    """How strongly the output as a whole depends on each input, in any way, with a p-value.

    It needs no special design, and inputs may depend on each other.
    """

    groups: dict[str, list[str]] = Field(default={})
    """Parameters that count as one factor, as in `{ soil = ["K", "porosity"] }`."""
    samples: int = Field(default=2000, ge=_FEWEST, le=6000)
    """The most draws to use. Time and memory grow with its square."""

    def check(self, source: Source) -> None:
        super().check(source)
        factors_of(source.prior, self.groups)

    def analyse(self, response: Response, rng: np.random.Generator) -> Statistics:
        prior = response.source.prior
        points, ensemble = response.draws(rng, self.samples)
        if len(points) < _FEWEST:
            raise InputError(f"HSIC needs at least {_FEWEST} runs, found {len(points)}")
        if len(points) > self.samples:
            chosen = rng.choice(len(points), self.samples, replace=False)
            points, ensemble = points[chosen], ensemble.rows(chosen)
        scaled = prior.to_scaled(points)
        scaled /= np.where(np.ptp(scaled, axis=0) > 0, scaled.std(axis=0), 1)
        output = _CentredGram(_coordinates(ensemble))
        found = {
            name: _CentredGram(scaled[:, held]).against(output)
            for name, held in factors_of(prior, self.groups).items()
        }
        index = {name: pair[0] for name, pair in found.items()}
        p_value = {name: pair[1] for name, pair in found.items()}
        return Statistics({}, {"index": index, "p_value": p_value})


def _coordinates(ensemble: Ensemble) -> Array:
    """Rows (n, r) as far apart as the realisations are; all zero if those differ by round-off."""
    centre = ensemble.factors.mean(axis=0)
    mean = Ensemble(centre[None], ensemble.basis, ensemble.offset).values()
    rows = ensemble.factors - centre
    if ensemble.basis is not None:
        rows = rows @ np.transpose(np.linalg.qr(ensemble.basis.T, mode="r"))
    moving = varies(np.abs(mean).max(), np.vdot(rows, rows) / len(rows))
    return rows if moving else np.zeros_like(rows)


class _CentredGram:
    """A centred Gaussian kernel matrix, whose length is the rows' standard deviation."""

    def __init__(self, rows: Array) -> None:
        count = len(rows)
        matrix = squared_distances(rows, rows)
        self.constant = not matrix.any()
        matrix *= -(count - 1) / count / (matrix.mean() or 1)
        means = np.exp(matrix, out=matrix).mean(axis=0)
        self.off_diagonal = (count * means.mean() - 1) / (count - 1)
        matrix -= means
        matrix -= (means - means.mean())[:, None]
        self.centred = matrix

    def against(self, other: "_CentredGram") -> tuple[float, float]:
        """The normalised criterion, from 0 to 1, and its p-value by the gamma approximation."""
        if self.constant or other.constant:
            return np.nan, np.nan
        n = len(self.centred)
        product = self.centred * other.centred
        criterion = product.mean()
        norms = np.linalg.norm(self.centred) * np.linalg.norm(other.centred) / n**2
        np.fill_diagonal(product, 0)
        mean = (1 - self.off_diagonal) * (1 - other.off_diagonal) / n
        variance = np.vdot(product, product) / (n * (n - 1))
        variance *= 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3))
        p_value = gammaincc(mean**2 / variance, max(criterion, 0) * mean / variance)
        return float(criterion / norms), float(p_value)
