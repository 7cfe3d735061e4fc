"""Decide whether failed runs could bias a posterior."""

import numpy as np

from calibrum import Array, Prior


def doubts_about_failures(prior: Prior, failed: Array, draws: Array) -> tuple[str, ...]:
    """A doubt if any failed input (f, k) lies within reach of the posterior's draws (n, k)."""
    near = failed[within_reach(prior, failed, draws)] if len(failed) else failed
    if not len(near):
        return ()
    example = ", ".join(f"{n} = {v:.6g}" for n, v in zip(prior.names[:8], near[0], strict=False))
    return (
        f"{len(near):,} of the {len(failed):,} failed runs lie where the posterior does, such as "
        f"{example}, so they could bias it. Mend the solver there and use --retry-failed, or, if a "
        'failure means an impossible point, set failures = "impossible" in [calibration].',
    )


def within_reach(prior: Prior, inputs: Array, draws: Array) -> Array:
    """Which inputs are at most one sd beyond the outermost draws, in the draws' own metric."""
    cloud = prior.to_scaled(draws)
    centre = cloud.mean(axis=0)
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(cloud.T)))
    whiten = axes / np.sqrt(np.maximum(spreads, 1e-30))

    def distance(scaled: Array) -> Array:
        return np.linalg.norm((scaled - centre) @ whiten, axis=1)

    return distance(prior.to_scaled(inputs)) <= np.quantile(distance(cloud), 0.999) + 1
