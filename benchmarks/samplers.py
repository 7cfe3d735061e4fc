"""Effective draws a second of CPU time: the `auto` sampler beside emcee.

    python benchmarks/samplers.py

`auto` starts from the prior, and its time includes the search, warm-up and its own diagnostics.
emcee has its best settings (256 walkers, DE moves, vectorised) and starts on the posterior.
"""

import sys
import time
from pathlib import Path

import emcee
import numpy as np
from threadpoolctl import threadpool_limits

import calibrum

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import hard_posteriors as hard
from problems import ELLIPTIC

SIZES = (4000, 100_000)
SEEDS = 3
WALKERS, STEPS = 256, 4000


def cases():
    mean, sd = np.array([[row["mean"], row["sd"]] for row in ELLIPTIC.reference.values()]).T
    return {
        "normal, 6-D": hard.linear(6, 0.05),
        "normal, 15-D": hard.linear(15, 0.05),
        "polynomial with inferred variance, 6-D": hard.polynomial(4),
        "elliptic, 15-D": hard.Case(ELLIPTIC.prior, ELLIPTIC.log_likelihood, mean, sd),
        "banana, 8-D": hard.banana(),
    }


def time_auto(case, ess, seed):
    sampler = calibrum.create("sampler", "auto", ess=ess)
    start = time.process_time()
    chains = sampler.sample(case.prior, case.log_likelihood, np.random.default_rng(seed))
    return chains, time.process_time() - start


def time_emcee(case, starts):
    def log_posterior(points):
        density = case.prior.log_density(points)
        inside = np.isfinite(density)
        density[inside] += case.log_likelihood(points[inside])
        return density

    sampler = emcee.EnsembleSampler(
        *starts.shape, log_posterior, moves=emcee.moves.DEMove(), vectorize=True
    )
    start = time.process_time()
    sampler.run_mcmc(emcee.State(starts, random_state=np.random.RandomState(0).get_state()), STEPS)
    seconds = time.process_time() - start
    return calibrum.Chains(sampler.get_chain().swapaxes(0, 1)), seconds


def main():
    print("| Posterior | emcee | " + " | ".join(f"auto, ess = {size:,}" for size in SIZES) + " |")
    print("|---" * (2 + len(SIZES)) + "|")
    for name, case in cases().items():
        draws = time_auto(case, 4000, 0)[0].flat
        peer, seconds = time_emcee(case, np.random.default_rng(0).choice(draws, WALKERS))
        peer_rate = peer.ess.min() / seconds
        cells = [f"{peer_rate:,.0f} (sds within {case.errors(peer.flat)[1]:.1%})"]
        for size in SIZES:
            runs = [time_auto(case, size, seed) for seed in range(SEEDS)]
            rate = np.median([chains.ess.min() / seconds for chains, seconds in runs])
            error = max(case.errors(chains.flat)[1] for chains, _ in runs)
            cells.append(f"{rate:,.0f}, {rate / peer_rate:.0f}x (sds within {error:.1%})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
