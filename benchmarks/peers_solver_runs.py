"""Solver runs and CPU seconds that emcee and PyVBMC need for a right posterior.

Both start from the prior alone and work in its normal scores, where no bound or log scale hinders
them.
"""

import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from problems import errors, is_right, summarise


def emcee_cost(problem, seeds=(1, 2, 3), most_runs=400_000):
    """The median over seeds, with the better of two moves.

    emcee has no stopping rule, so it is stopped as soon as the second half of its chain is right.
    """
    import emcee

    def median(move):
        costs = [_emcee_once(problem, move(), seed, most_runs) for seed in seeds]
        return sorted(costs, key=lambda cost: cost["runs"])[len(costs) // 2]

    medians = map(median, (emcee.moves.StretchMove, emcee.moves.DEMove))
    return min(medians, key=lambda cost: cost["runs"]) | {"version": emcee.__version__}


def pyvbmc_cost(problem, seed=1, most_seconds=360):
    """One run with the default options, until PyVBMC stops or its CPU time is spent."""
    from importlib.metadata import version

    from pyvbmc import VBMC

    start, runs = time.process_time(), 0

    def log_density(scores):
        nonlocal runs
        if time.process_time() - start > most_seconds:
            raise TimeoutError
        runs += 1
        return float(_log_density(problem, np.atleast_2d(scores))[0])

    one = np.ones((1, problem.prior.dimension))
    with redirect_stdout(sys.stderr):
        vbmc = VBMC(log_density, 0 * one, -np.inf * one, np.inf * one, -one, one, seed=seed)
        posterior = None
        with suppress(TimeoutError):
            posterior, _ = vbmc.optimize()
    scores, _ = (posterior or vbmc.vp).sample(100_000)
    cost = _cost(problem, scores, runs, start)
    return cost | {"stopped_itself": posterior is not None, "version": version("pyvbmc")}


def _emcee_once(problem, move, seed, most_runs):
    import emcee

    start = time.process_time()
    dimension = problem.prior.dimension
    walkers = max(16, 4 * dimension)
    sampler = emcee.EnsembleSampler(
        walkers, dimension, lambda scores: _log_density(problem, scores), moves=move, vectorize=True
    )
    random = np.random.RandomState(seed)
    state = emcee.State(random.randn(walkers, dimension), random_state=random.get_state())
    while True:
        steps = max(50, sampler.iteration // 10)
        state = sampler.run_mcmc(state, steps, skip_initial_state_check=True)
        scores = sampler.get_chain(discard=sampler.iteration // 2, flat=True)
        cost = _cost(problem, scores, walkers * (sampler.iteration + 1), start)
        if cost["right"] or cost["runs"] >= most_runs:
            return cost
        # The usual cure for walkers that are stuck far from the posterior: move them to good ones.
        stuck = state.log_prob < state.log_prob.max() - 10 - 2 * dimension
        if stuck.any() and stuck.mean() <= 0.5:
            hosts = random.choice(np.flatnonzero(~stuck), stuck.sum(), replace=False)
            earlier = sampler.iteration - steps // 2
            state.coords[stuck] = sampler.get_chain()[earlier, hosts]
            state.log_prob[stuck] = sampler.get_log_prob()[earlier, hosts]


def _log_density(problem, scores):
    points = problem.prior.from_normal(scores)
    return problem.log_likelihood(points) - 0.5 * (scores**2).sum(axis=1)


def _cost(problem, scores, runs, start):
    seconds = time.process_time() - start
    posterior = summarise(problem.prior.names, problem.prior.from_normal(scores))
    mean_error, sd_error = errors(posterior, problem.reference)
    return {
        "runs": runs,
        "seconds": seconds,
        "right": is_right(posterior, problem.reference),
        "mean_error": mean_error,
        "sd_error": sd_error,
    }
