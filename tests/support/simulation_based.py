"""Simulation-based calibration (Talts et al. 2018) of the whole pipeline.

If truths come from the prior and data from the model, then the share of a right posterior that
lies below the truth is uniform on (0, 1).
"""

import numpy as np
from scipy import stats

import calibrum

TIMES = np.linspace(0.2, 3, 10)
PRIORS = {
    "height": stats.uniform(0.5, 2),
    "rate": stats.loguniform(0.2, 3),
    "sigma": stats.loguniform(0.02, 0.2),
}


def decay(height, rate):
    return {"y": height * np.exp(-rate * TIMES)}


def trial(seed, assumed_sigma="sigma"):
    """The verdict, and the share of each parameter's posterior that lies below its truth."""
    rng = np.random.default_rng(seed)
    truth = {name: prior.rvs(random_state=rng) for name, prior in PRIORS.items()}
    measured = rng.normal(decay(truth["height"], truth["rate"])["y"], truth["sigma"])
    study = calibrum.Study(
        seed=seed,
        parameters={n: p for n, p in PRIORS.items() if n != "sigma" or assumed_sigma == "sigma"},
        model=decay,
        observations={"y": {"value": measured, "noise": {"sigma": assumed_sigma}}},
        calibration={"budget": 200, "sampler": {"kind": "auto", "ess": 400}},
    )
    result = study.run(progress=False, workers=0)
    return result.verdict, {n: np.mean(draws < truth[n]) for n, draws in result.posterior.items()}


def uniformity(trials):
    """For each parameter, the lesser p-value of two tests: for a bias, and for a wrong spread."""
    shares = {name: np.array([t[name] for _, t in trials]) for name in trials[0][1]}
    return {
        name: min(stats.kstest(u, "uniform").pvalue for u in (share, np.abs(2 * share - 1)))
        for name, share in shares.items()
    }
