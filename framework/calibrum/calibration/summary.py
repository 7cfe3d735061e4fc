"""What the result keeps of a posterior's draws, and of the measurements."""

import numpy as np

from calibrum.observations.comparison import Comparison
from calibrum.posterior.problem import Posterior
from calibrum.posterior.sampler import Draws
from calibrum.priors.prior import Prior
from calibrum.stages.findings import Findings


def summarise_posterior(prior: Prior, posterior: Posterior) -> Findings:
    """The `posterior` key of the summary, and the draws by parameter."""
    chains = posterior.chains
    low, median, high = np.quantile(chains.flat, [0.05, 0.5, 0.95], axis=0)
    columns = {
        "mean": chains.flat.mean(axis=0),
        "sd": chains.flat.std(axis=0, ddof=1),
        "q05": low,
        "q50": median,
        "q95": high,
        "ess": chains.ess,
        "rhat": chains.rhat,
    }
    table = {
        name: {key: column[index] for key, column in columns.items()}
        for index, name in enumerate(prior.names)
    }
    draws = {
        name: chains.draws[..., where if prior.marginals[name].vector else where.start]
        for name, where in prior.columns.items()
        if prior.marginals[name].size
    }
    details = dict(posterior.details)
    if chains.log_evidence is not None:
        details["log_evidence"] = chains.log_evidence
    arrays = dict(posterior.arrays)
    if isinstance(chains, Draws) and np.ptp(chains.weights):
        arrays["weighted"] = {"points": chains.points, "weights": chains.weights}
    doubts = chains.doubts
    if not doubts and not chains.converged():
        doubts = (f"In the posterior, {chains.shortfall(prior.names)}. Ask for more draws.",)
    return Findings(
        summary={"posterior": table, "calibration": details},
        arrays={"posterior": draws, "calibration": arrays},
        checks=(posterior.check,) if posterior.check else (),
        doubts=posterior.doubts + doubts,
        surrogates={"observations": posterior.surrogate} if posterior.surrogate else {},
    )


def summarise_observations(comparison: Comparison) -> Findings:
    """How many rows of each table were used, and the measurements themselves."""
    counts, arrays = {}, {}
    for name, rows in comparison.rows.items():
        counts[name] = {"used": rows.measured.sum(), "empty": (~rows.measured).sum()}
        arrays[name] = {"values": rows.measurements.values, "along": rows.measurements.along}
    return Findings({"observations": counts}, {"observations": arrays})
