"""Student-t, lognormal and correlated noise, against scipy's densities."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

from calibrum import InputError, Measurements, create
from calibrum_plugins.numerics.kernels import KERNELS

RNG = np.random.default_rng(3)
COUNT = 30
OBSERVED = RNG.uniform(1, 2, COUNT)
PREDICTED = OBSERVED + 0.2 * RNG.normal(size=(4, COUNT))
SD = RNG.uniform(0.1, 0.4, COUNT)
TIMES = RNG.uniform(0, 60, COUNT)
PLACES = RNG.uniform(0, [10, 40], (COUNT, 2))
MATRIX = np.cov(RNG.normal(size=(COUNT, 90)))
VALUES = {
    "s": np.array([0.1, 0.2, 0.3, 0.5]),
    "l": np.array([0.3, 1.0, 2.0, 9.0]),
    "n": np.array([0.3, 0.05, 0.1, 0.02]),
}


def bind(kind, along=TIMES, observed=OBSERVED, **options):
    return create("noise", kind, **options).bind(Measurements(observed, along, {"sd": SD}))


def option_at(option, row):
    if isinstance(option, str):
        return VALUES[option][row]
    return SD if isinstance(option, dict) else option


def dense_covariance(options, along, row):
    sd = option_at(options.get("sigma", 1.0), row) * np.ones(COUNT)
    if "covariance" in options:
        return np.outer(sd, sd) * MATRIX
    kernel = KERNELS[options.get("kernel", "exponential")]
    correlation = kernel.matrix(along, along, option_at(options["length"], row))
    return (
        np.outer(sd, sd) * correlation
        + np.eye(COUNT) * option_at(options.get("nugget", 0), row) ** 2
    )


@pytest.mark.parametrize("sigma", [0.2, "s", {"column": "sd"}])
@pytest.mark.parametrize("dof", [1.0, 4.0, "l"])
def test_student_density_and_scores(sigma, dof):
    misfit = bind("student-t", sigma=sigma, dof=dof)
    for row, centre in enumerate(PREDICTED):
        reference = stats.t(option_at(dof, row), centre, option_at(sigma, row))
        density, white = misfit.log_likelihood(PREDICTED, VALUES), misfit.whiten(PREDICTED, VALUES)
        assert density[row] == pytest.approx(reference.logpdf(OBSERVED).sum())
        assert white[row] == pytest.approx(stats.norm.ppf(reference.cdf(OBSERVED)), abs=1e-8)


def test_student_scores_stay_finite_and_ordered_far_out():
    misfit = bind("student-t", None, np.zeros(1), sigma=1.0, dof=300.0)
    white = misfit.whiten(-np.geomspace(1, 1e12, 50)[:, None], {})[:, 0]
    assert np.isfinite(white).all() and (np.diff(white) > 0).all()


@pytest.mark.parametrize("sigma", [0.2, "s", {"column": "sd"}])
def test_lognormal_density(sigma):
    density = bind("lognormal", sigma=sigma).log_likelihood(PREDICTED, VALUES)
    for row, median in enumerate(PREDICTED):
        reference = stats.lognorm(option_at(sigma, row), scale=median)
        assert density[row] == pytest.approx(reference.logpdf(OBSERVED).sum())


def test_lognormal_rules_out_negative_predictions_and_refuses_negative_data():
    predicted = np.array([[1.0, -1.0], [1.0, np.nan]])
    density = bind("lognormal", None, np.ones(2), sigma=0.1).log_likelihood(predicted, {})
    assert density[0] == -np.inf and np.isnan(density[1])
    with pytest.raises(InputError, match="number 2 is 0"):
        bind("lognormal", None, np.array([1.0, 0.0]), sigma=0.1)


CORRELATED = [
    {"sigma": 0.2, "length": 2.0},
    {"sigma": "s", "length": 2.0},
    {"sigma": "s", "length": "l"},
    {"sigma": "s", "length": 2.0, "nugget": 0.1},
    {"sigma": {"column": "sd"}, "length": "l", "nugget": "n"},
    {"sigma": 0.2, "length": 3.0, "nugget": {"column": "sd"}},
    {"sigma": "s", "length": 0.2, "kernel": "matern-3/2"},
    {"sigma": 0.2, "length": "l", "nugget": 0.1, "kernel": "matern-5/2"},
    {"sigma": "s", "length": "l", "nugget": "n", "kernel": "squared-exponential"},
    {"covariance": MATRIX},
    {"covariance": MATRIX, "sigma": "s"},
]


@pytest.mark.parametrize("along", [TIMES, PLACES], ids=["1-D", "2-D"])
@pytest.mark.parametrize("options", CORRELATED)
def test_correlated_noise_is_the_dense_normal(options, along):
    misfit = bind("correlated", along, **options)
    density = misfit.log_likelihood(PREDICTED, VALUES)
    for row, mean in enumerate(PREDICTED):
        covariance = dense_covariance(options, along, row)
        reference = stats.multivariate_normal(mean, covariance).logpdf(OBSERVED)
        assert density[row] == pytest.approx(reference, rel=1e-5)
        root = misfit.root({name: value[row : row + 1] for name, value in VALUES.items()})
        matrix = root.times(np.eye(COUNT)).T
        assert matrix @ matrix.T == pytest.approx(covariance, abs=1e-8)
        assert root.times(mean, transposed=True) == pytest.approx(matrix.T @ mean)
        assert matrix @ root.solve(mean) == pytest.approx(mean)
        assert matrix.T @ root.solve(mean, transposed=True) == pytest.approx(mean)
    on_basis = misfit.on_basis(OBSERVED / 2, PREDICTED - OBSERVED / 2)
    assert on_basis(np.eye(4), VALUES) == pytest.approx(density)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("student-t", {"sigma": "s", "dof": 2.0}), ("lognormal", {"sigma": "s"})]
    + [("correlated", options) for options in CORRELATED],
)
def test_whitening_turns_simulated_errors_into_standard_normals(kind, options):
    def whitened(data, values):
        return bind(kind, TIMES, data, **options).whiten(OBSERVED[None], values)[0]

    values = {name: np.repeat(value[2], 100) for name, value in VALUES.items()}
    one = {name: value[:1] for name, value in values.items()}
    truth = np.tile(OBSERVED, (100, 1))
    simulated = bind(kind, **options).simulate(truth, values, np.random.default_rng(0))
    white = np.array([whitened(data, one) for data in simulated])
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.001
    assert stats.kstest(1.3 * white.ravel(), "norm").pvalue < 0.001
    in_time = white[:, np.argsort(TIMES)]
    assert abs(np.mean(in_time[:, 1:] * in_time[:, :-1])) < 0.06


def test_a_failed_run_does_not_spoil_its_batch():
    misfit = bind("correlated", sigma="s", length="l", nugget=0.1)
    spoilt = PREDICTED.copy()
    spoilt[1, 5] = np.nan
    density = misfit.log_likelihood(spoilt, VALUES)
    assert np.isnan(density[1])
    assert density[[0, 2, 3]] == pytest.approx(misfit.log_likelihood(PREDICTED, VALUES)[[0, 2, 3]])


def test_long_series_need_no_square_matrix():
    count, rho = 200_000, np.exp(-1 / 50)
    errors = np.random.default_rng(0).normal(size=count)
    tracemalloc.start()
    misfit = bind("correlated", np.arange(count, dtype=float), errors, sigma=1.0, length="l")
    density = misfit.log_likelihood(np.zeros((1, count)), {"l": np.array([50.0])})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    steps = stats.norm(rho * errors[:-1], np.sqrt(1 - rho**2)).logpdf(errors[1:])
    assert density[0] == pytest.approx(stats.norm.logpdf(errors[0]) + steps.sum())
    assert peak < 50e6


def test_repeated_coordinates_need_a_nugget():
    along = np.round(TIMES / 10)
    with pytest.raises(InputError, match=r"two measurements are at 0\.0.*nugget"):
        bind("correlated", along, sigma=0.2, length=2.0)
    options = {"sigma": 0.2, "length": 2.0, "nugget": 0.1}
    reference = stats.multivariate_normal(PREDICTED[0], dense_covariance(options, along, 0))
    density = bind("correlated", along, **options).log_likelihood(PREDICTED, {})
    assert density[0] == pytest.approx(reference.logpdf(OBSERVED))


def test_covariance_from_a_file(tmp_path):
    np.savetxt(tmp_path / "c.csv", MATRIX, delimiter=",")
    density = bind("correlated", covariance=str(tmp_path / "c.csv")).log_likelihood(PREDICTED, {})
    assert density == pytest.approx(stats.multivariate_normal(OBSERVED, MATRIX).logpdf(PREDICTED))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 1.0}, "needs `sigma` and `length`"),
        ({"sigma": 1.0, "length": 1.0, "along": None}, "needs `along`"),
        ({"sigma": 1.0, "length": 1.0, "kernel": "squared-exponential"}, "add `nugget`"),
        ({"covariance": MATRIX, "length": 1.0}, "takes the place"),
        ({"covariance": MATRIX[:5]}, "found 5 rows of 30"),
        ({"covariance": np.tril(MATRIX)}, "symmetric.*row 1, column 2"),
        ({"covariance": MATRIX - np.eye(COUNT)}, "not positive definite"),
        ({"covariance": "nowhere.csv"}, "does not exist"),
        (
            {
                "sigma": 1.0,
                "length": "l",
                "kernel": "matern-3/2",
                "along": np.arange(1e5),
                "observed": np.ones(10**5),
            },
            "over the limit",
        ),
    ],
)
def test_bad_correlated_noise_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        bind("correlated", **options)
