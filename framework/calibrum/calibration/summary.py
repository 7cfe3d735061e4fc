"""Statistics of a posterior's chains, and the doubts that they raise."""

import numpy as np

from calibrum.calibration.calibration import Posterior
from calibrum.posterior.sampler import FEWEST_EFFECTIVE_DRAWS, LARGEST_RHAT, Chains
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
    return Findings(
        summary={"posterior": table, "calibration": details},
        arrays={"posterior": draws, "calibration": posterior.arrays},
        doubts=posterior.doubts + (chains.doubts or _unconverged(prior, chains)),
        exact=posterior.exact,
        surrogates={"observations": posterior.surrogate} if posterior.surrogate else {},
    )


def _unconverged(prior: Prior, chains: Chains) -> tuple[str, ...]:
    bad = ~((chains.rhat <= LARGEST_RHAT) & (chains.ess >= FEWEST_EFFECTIVE_DRAWS))
    if not bad.any():
        return ()
    worst = int(np.argmin(np.where(bad, np.nan_to_num(chains.ess), np.inf)))
    return (
        f"The chains have not converged: {prior.names[worst]} has R-hat {chains.rhat[worst]:.3f} "
        f"and {chains.ess[worst]:.0f} effective draws, where at most {LARGEST_RHAT} and at least "
        f'{FEWEST_EFFECTIVE_DRAWS} are needed. Sample for longer, or use the sampler "auto".',
    )
