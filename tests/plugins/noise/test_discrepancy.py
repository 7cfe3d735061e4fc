"""Model discrepancy, against quadrature and dense Gaussian formulas."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import calibrum
from calibrum import InputError
from problems import is_right

EXAMPLE = Path(__file__).parents[3] / "examples" / "discrepancy"
QUADRATURE = {"full": (0.1851, 0.7711), "koh": (-0.0091, 0.9921), "fmp": (0.1408, 0.8322)}
"""The mean of theta, and the mass below 0.5."""
X = np.sort(np.random.default_rng(0).uniform(0, 1, 25))
Y = X + 0.2 * np.sin(7 * X) + 0.03 * np.random.default_rng(1).standard_normal(25)
WIDE = {"prior": "loguniform", "low": 0.003, "high": 10}
KERNELS = {
    "squared-exponential": lambda d: np.exp(-(d**2) / 2),
    "matern-3/2": lambda d: (1 + 3**0.5 * d) * np.exp(-(3**0.5) * d),
}


def example(method, calibration, **options):
    tables = tomllib.loads((EXAMPLE / "study.toml").read_text())
    tables["model"]["function"] = calibrum.import_file(EXAMPLE / "model.py").forward
    tables["observations"]["y"]["file"] = EXAMPLE / "measurements.csv"
    tables["observations"]["y"]["noise"]["method"] = method
    return calibrum.Study(**tables, calibration=calibration).run(progress=False, **options)


def covariance(kernel, s, shape, left=X, right=X):
    if kernel == "dot-product":
        return s**2 + np.outer(left - shape, right - shape)
    return s**2 * KERNELS[kernel](np.abs(left[:, None] - right) / shape)


def dense(kernel, residuals, s, shape, sigma):
    return multivariate_normal.logpdf(
        residuals, cov=covariance(kernel, s, shape) + sigma**2 * np.eye(25)
    )


def table(kernel="squared-exponential", **noise):
    shape = {"centre" if kernel == "dot-product" else "length": "l"}
    noise = (
        {"kind": "discrepancy", "kernel": kernel, "sigma": 0.03, "amplitude": "s"} | shape | noise
    )
    return {"value": Y, "along": X, "noise": noise, "output": "y"}


def study(parameters=None, dependence=None, **tables):
    parameters = {"slope": {"prior": "normal", "mean": 1, "sd": 1}, "s": WIDE, "l": WIDE} | (
        parameters or {}
    )
    return calibrum.Study(
        parameters=parameters,
        dependence=dependence,
        model=lambda slope, **_: {"y": slope * X},
        observations=tables,
    )


@pytest.mark.parametrize("calibration", [{}, {"budget": 60}], ids=["direct", "adaptive"])
@pytest.mark.parametrize("method", QUADRATURE)
def test_the_three_methods_match_quadrature(method, calibration):
    result = example(method, calibration)
    theta, (mean, left) = result.posterior["theta"], QUADRATURE[method]
    assert result.verdict == ("verified" if calibration else "exact")
    assert theta.mean() == pytest.approx(mean, abs=0.02)
    assert (theta < 0.5).mean() == pytest.approx(left, abs=0.03)
    summary = result.summary()
    assert set(summary["posterior"]) == ({"theta", "s", "l"} if method == "full" else {"theta"})
    if method == "koh":
        found = [summary["optimised"][name]["mean"] for name in "sl"]
        assert found == pytest.approx([0.1071, 0.5], rel=0.03)


def test_the_corrected_prediction_finds_the_truth_between_the_measurements(tmp_path):
    bands = example("fmp", {}, out=tmp_path).read("discrepancy/y")
    truth = bands["along"]
    assert len(truth) == 91
    assert np.abs(bands["corrected"]["mean"] - truth).max() < 0.03
    assert (np.abs(bands["corrected"]["mean"] - truth) < 2.5 * bands["corrected"]["sd"]).all()
    assert np.abs(bands["model"]["mean"] - truth).max() > 0.1


@pytest.mark.parametrize("kernel", [*KERNELS, "dot-product"])
def test_density_whitening_and_prediction_follow_the_dense_formulas(kernel):
    likelihood = study({"n": WIDE}, y=table(kernel, sigma="n")).comparison.likelihood
    points = np.array([[1.2, 0.2, 0.3, 0.05], [0.7, 1.5, 0.05, 0.01]])
    predicted, at = points[:, :1] * X, np.linspace(-0.2, 1.2, 7)
    values, misfit = likelihood.sampled(points), likelihood.blocks["y"].misfit
    densities, white = likelihood(predicted, points), likelihood.whiten(predicted, points)
    means, sds = misfit.discrepancy(predicted, values, at)
    for i, (_, s, shape, sigma) in enumerate(points):
        residuals, total = Y - predicted[i], covariance(kernel, s, shape) + sigma**2 * np.eye(25)
        assert densities[i] == pytest.approx(dense(kernel, residuals, s, shape, sigma), rel=1e-4)
        assert white[i] @ white[i] == pytest.approx(
            residuals @ np.linalg.solve(total, residuals), 1e-4
        )
        gain = np.linalg.solve(total, cross := covariance(kernel, s, shape, right=at))
        variances = np.diag(covariance(kernel, s, shape, at, at) - cross.T @ gain)
        np.testing.assert_allclose(
            [means[i], sds[i] ** 2], [residuals @ gain, variances], atol=1e-6
        )
        root = misfit.root({name: value[[i]] for name, value in values.items()})
        product = root.times(root.times(np.eye(25), transposed=True))
        np.testing.assert_allclose(product, total, atol=1e-7)
        inverse = root.solve(root.solve(product), transposed=True)
        np.testing.assert_allclose(inverse, np.eye(25), atol=1e-7)


def long_table(kernel, count=200, **noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, count)
    y = x + 0.2 * np.sin(7 * x) + 0.03 * rng.standard_normal(count)
    return x, y, table(kernel, sigma="n", **noise) | {"value": y, "along": x}


@pytest.mark.parametrize("length", ["l", 0.3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_long_table_follows_the_dense_formulas_without_a_factor_for_each_point(kernel, length):
    (x, y, long), rng = long_table(kernel, length=length), np.random.default_rng(1)
    likelihood = study({"n": WIDE}, y=long).comparison.likelihood
    points = np.array([1, 0.2, 0.25, 0.03]) * np.exp(rng.uniform(-0.7, 0.7, (8, 4)))
    predicted = points[:, :1] * x
    densities, white = likelihood(predicted, points), likelihood.whiten(predicted, points)
    assert likelihood.on_basis(0 * x, x[None])(points[:, :1], points) == pytest.approx(densities)
    errors = likelihood.simulate(predicted, points, rng) - predicted
    assert likelihood.whiten(y - errors, points).std() == pytest.approx(1, abs=0.06)
    at, misfit = np.linspace(-0.2, 1.2, 7), likelihood.blocks["y"].misfit
    means, sds = misfit.discrepancy(predicted, likelihood.sampled(points), at)
    for i, (_, s, drawn, sigma) in enumerate(points):
        total, cross = (
            covariance(kernel, s, drawn if length == "l" else length, x, to) for to in (x, at)
        )
        total, residuals = total + sigma**2 * np.eye(len(x)), y - predicted[i]
        exact = multivariate_normal.logpdf(residuals, cov=total)
        assert densities[i] == pytest.approx(exact, abs=0.01)
        assert white[i] @ white[i] == pytest.approx(
            residuals @ np.linalg.solve(total, residuals), rel=1e-3
        )
        gain = np.linalg.solve(total, cross)
        assert means[i] == pytest.approx(residuals @ gain, abs=1e-4)
        assert sds[i] ** 2 == pytest.approx(s**2 - (cross * gain).sum(axis=0), rel=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_fmp_on_a_long_table_is_the_top_of_the_full_density(kernel):
    x, _, long = long_table(kernel, 80)
    full = study({"n": WIDE}, y=long).comparison.likelihood
    fmp = study({"n": WIDE}, y=long_table(kernel, 80, method="fmp")[2]).comparison.likelihood
    points = np.array([[0.5, 0.03], [1.1, 0.02], [np.nan, 0.02]])
    predicted = points[:, :1] * x
    densities = fmp(predicted, points)
    assert np.isnan(densities[2])
    assert fmp.on_basis(0 * x, x[None])(points[:2, :1], points[:2]) == pytest.approx(densities[:2])
    for (slope, sigma), density in zip(points[:2], densities, strict=False):

        def loss(logs, slope=slope, sigma=sigma):
            point = np.r_[slope, np.exp(logs), sigma][None]
            prior = full.prior.log_density(point) - fmp.prior.log_density(point[:, ::3])
            return -(full(slope * x[None], point) + prior)[0]

        assert density == pytest.approx(
            -minimize(loss, [-1, -1], method="Nelder-Mead").fun, abs=0.1
        )


def test_koh_on_a_plane_of_measurements_matches_the_closed_form_of_a_linear_model(tmp_path):
    rng = np.random.default_rng(3)
    at = rng.uniform(0, 1, (70, 2))
    x, distances = at[:, 0], np.linalg.norm(at[:, None] - at, axis=2)
    y = x + 0.2 * np.sin(6 * at[:, 1]) * np.cos(4 * x) + 0.03 * rng.standard_normal(70)

    def errors(logs):
        s, length = np.exp(logs)
        return s**2 * KERNELS["matern-3/2"](distances / length) + 0.03**2 * np.eye(70)

    def loss(logs):
        return logs.sum() - multivariate_normal.logpdf(y, x, errors(logs) + np.outer(x, x))

    best = minimize(loss, [-1.0, -1.0]).x
    weights = np.linalg.solve(errors(best), x)
    precision = 1 + weights @ x
    found = calibrum.Study(
        parameters={"slope": {"prior": "normal", "mean": 1, "sd": 1}, "s": WIDE, "l": WIDE},
        model=lambda slope: {"y": slope * x},
        observations={"y": table("matern-3/2", method="koh") | {"value": y, "along": at}},
        calibration={"budget": 40},
    )
    first, again = (found.run(tmp_path, progress=False).summary() for _ in "12")
    assert first["verdict"] == "verified"
    assert [first["optimised"][n]["mean"] for n in "sl"] == pytest.approx(np.exp(best), rel=0.06)
    reference = {"slope": {"mean": (1 + weights @ y) / precision, "sd": precision**-0.5}}
    assert is_right(first["posterior"], reference)
    assert (again["runs"]["new"], again["posterior"]) == (0, first["posterior"])


@pytest.mark.parametrize("copies", [1, 2], ids=["one table", "shared by two"])
@pytest.mark.parametrize("kernel", [*KERNELS, "dot-product"])
def test_fmp_reaches_the_maximum_under_wide_priors_whatever_the_batch(kernel, copies):
    trend = kernel == "dot-product"
    parameters = {"n": WIDE} | ({"l": {"prior": "uniform", "low": -1, "high": 2}} if trend else {})
    tables = {f"y{i}": table(kernel, method="fmp", sigma="n") for i in range(copies)}
    found = study(parameters, **tables)
    likelihood = found.comparison.likelihood
    points = np.array([[1.0, 0.03], [-1.0, 0.02], [1.5, 0.2]])
    predicted = np.tile(points[:, :1] * X, copies)
    densities = likelihood(predicted, points)
    assert likelihood(predicted[1:2], points[1:2]) == pytest.approx(densities[1], rel=1e-12)
    for (slope, sigma), density in zip(points, densities, strict=True):

        def loss(z, slope=slope, sigma=sigma):
            s, shape = np.exp(z[0]), z[1] if trend else np.exp(z[1])
            prior = found.prior.marginals["s"].log_density(np.array([s]))[0]
            prior += found.prior.marginals["l"].log_density(np.array([shape]))[0]
            return -copies * dense(kernel, Y - slope * X, s, shape, sigma) - prior

        bounds = [(-5.809, 2.302), (-1, 2) if trend else (-5.809, 2.302)]
        starts = [(-1, -0.9), (-5.5, 0.5), (-5.5, -0.9 if trend else -5.5), (0, 1)]
        best = -min(minimize(loss, start, bounds=bounds).fun for start in starts)
        assert density == pytest.approx(best, abs=0.04 * copies)


@pytest.mark.parametrize("kernel", ["matern-3/2", "dot-product"])
def test_the_search_and_full_bayes_agree_in_two_dimensions_with_unequal_noise(kernel):
    plane = {"along": np.column_stack([X + 3, np.cos(9 * X)])}
    noise = {"sigma": (0.02 + 0.1 * X).tolist()}
    full = study(y=table(kernel, **noise) | plane).comparison.likelihood
    fmp = study(y=table(kernel, method="fmp", **noise) | plane).comparison.likelihood
    slopes = np.array([[0.5], [1.1]])
    best = fmp.values(slopes * X, slopes)
    points = np.column_stack([slopes, best["s"], best["l"]])
    prior = full.prior.log_density(points) - fmp.prior.log_density(slopes)
    assert fmp(slopes * X, slopes) == pytest.approx(full(slopes * X, points) + prior, abs=1e-4)


def test_a_fixed_hyperparameter_is_not_optimised():
    named = study({"l": 0.2}, y=table(method="fmp")).comparison.likelihood
    given = study(y=table(method="fmp", length=0.2)).comparison.likelihood
    assert named(X[None], np.ones((1, 1))) == pytest.approx(given(X[None], np.ones((1, 2))))


def test_a_calibration_that_does_not_tune_cannot_pass_for_koh():
    class Forgetful(calibrum.Calibration):
        samples_model = True

        def calibrate(self, problem, rng):
            def log_likelihood(points):
                return problem.likelihood(problem.evaluate(points), points)

            chains = calibrum.create("sampler", "auto").sample(problem.prior, log_likelihood, rng)
            return calibrum.Posterior(chains, problem.evaluate, exact=True)

    assert "never fixed" in example("koh", Forgetful()).summary()["reasons"][0]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"y": table() | {"along": None}}, "needs `along`"),
        ({"y": table(centre=1.0)}, "takes `length`, and no `centre`"),
        ({"y": table(method="fmp"), "z": table(method="koh")}, "need one `method`"),
        ({"y": table(method="fmp"), "z": table()}, "both optimised and sampled"),
        ({"y": table(method="koh", sigma="s")}, "both optimised and sampled"),
        ({"y": table(method="fmp"), "dependence": {"constraints": ["s < l"]}}, "are optimised"),
        ({"y": table(method="fmp") | {"reducer": "pca"}}, "cannot be combined"),
        ({"y": table() | {"value": np.ones(2001), "along": np.arange(2001)}}, "at most 2,000"),
    ],
)
def test_bad_tables_are_refused_before_any_run(tables, message):
    with pytest.raises(InputError, match=message):
        study(**tables)
