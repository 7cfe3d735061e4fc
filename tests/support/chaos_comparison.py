"""The error of the posterior-adapted chaos beside that of a chaos fitted over the whole prior.

The error is sqrt(E|U - surrogate|^2 / E|U|^2) under the true posterior. Both surrogates get the
same number of runs and the same regression, and the global one takes whichever order is best.
"""

import numpy as np

from calibrum import Block, Likelihood, Measurements, Prior, Problem, create
from calibrum_plugins.calibrations.emulation.ledger import Ledger
from calibrum_plugins.calibrations.iterative_pce import Iteration, IterativePce
from calibrum_plugins.calibrations.posterior_chaos import PosteriorChaos
from problems import ELLIPTIC


def scalar_errors(order, seed):
    """(iterative, global) for U = exp(tanh(q/2)) measured as 2.6 +- 0.05, in 20 * order runs."""
    prior = Prior({"q": {"prior": "normal", "mean": 0, "sd": 1}})
    problem = _problem(prior, lambda q: np.exp(np.tanh(q / 2)), np.array([2.6]), 0.05)
    grid = np.linspace(1, 7, 6001)[:, None]
    mass = np.cumsum(np.exp(prior.log_density(grid) + _log_likelihood(problem)(grid)))
    draws = grid[np.searchsorted(mass / mass[-1], (np.arange(2000) + 0.5) / 2000)]
    options = IterativePce(
        budget=20 * order, initial=2 * order, batch=2 * order, order=order, penalty=0
    )
    rng = np.random.default_rng(seed)
    return _errors(problem, options, draws, [options.budget], [order], rng)[0]


def elliptic_errors(sigma, delta, budgets, seed):
    """(iterative, global) at each budget, for noisy data from q = (delta, ..., delta)."""
    rng = np.random.default_rng(seed)
    observed = ELLIPTIC.predict(np.full((1, 15), delta))[0] + sigma * rng.standard_normal(19)
    problem = _problem(ELLIPTIC.prior, ELLIPTIC.predict, observed, sigma)
    chains = create("sampler", "auto", ess=1000).sample(
        problem.prior, _log_likelihood(problem), rng
    )
    draws = rng.permutation(chains.flat)[:2000]
    return _errors(problem, IterativePce(budget=max(budgets)), draws, budgets, range(1, 7), rng)


def _errors(problem, options, draws, budgets, global_orders, rng):
    truth = problem.evaluate(draws)

    def error(surrogate):
        return np.linalg.norm(surrogate.predict(draws) - truth) / np.linalg.norm(truth)

    ledger = Ledger(problem, options.budget)
    iteration, pairs = Iteration(options, ledger, rng), []
    for budget in budgets:
        while len(ledger) < budget:
            iteration.advance(budget - len(ledger))
        inputs = problem.prior.sample(budget, rng)
        runs = inputs, problem.evaluate(inputs)
        fits = [
            PosteriorChaos.fit(problem.prior, runs, np.ones(budget), order, options.penalty).chaos
            for order in global_orders
        ]
        pairs.append((error(iteration.chaos), min(map(error, fits))))
    return pairs


def _problem(prior, evaluate, observed, sigma):
    data = Measurements(observed)
    block = Block(data, create("noise", "gaussian", sigma=sigma).bind(data))
    return Problem(prior, prior, Likelihood(prior, {"y": block}), evaluate)


def _log_likelihood(problem):
    return lambda points: problem.likelihood(problem.evaluate(points), points)
