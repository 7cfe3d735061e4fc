"""The examples of reduced observations, against references that use every observation."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

import calibrum
from problems import is_right

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, out):
    study = calibrum.Study.from_file(EXAMPLES / name / "study.toml")
    return study, study.run(out, progress=False, report=False).summary()


def measurements(name):
    return np.loadtxt(EXAMPLES / name / "measurements.csv", delimiter=",", skiprows=1).T


def gaussian(names, means, precision):
    sds = np.sqrt(np.linalg.inv(precision).diagonal())
    return {n: {"mean": mean, "sd": sd} for n, mean, sd in zip(names, means, sds, strict=True)}


def test_chebyshev_loses_nothing(tmp_path):
    study, summary = run("chebyshev", tmp_path)
    x, y, sd = measurements("chebyshev")
    design = np.polynomial.chebyshev.chebvander(x, 29)
    seen = np.linalg.solve(np.outer(sd, sd) * np.exp(-np.abs(x[:, None] - x) / 0.02), design).T
    precision = seen @ design + np.diag(np.arange(1, 31) ** 2)
    reference = gaussian(study.prior.names, np.linalg.solve(precision, seen @ y), precision)
    assert (summary["verdict"], summary["reduction"]["tables"]["y"]["to"]) == ("exact", 30)
    assert is_right(summary["posterior"], reference)


def test_the_plot_against_rank_sets_each_criterion_beside_pca():
    errors = calibrum.import_file(EXAMPLES / "chebyshev" / "rank_errors.py").errors
    found = errors(calibrum.Study.from_file(EXAMPLES / "chebyshev" / "study.toml"), [30], 33)
    assert len(found) == 5
    for name, at_full_rank in found.items():
        assert (at_full_rank > 1e-2).all() if "PCA" in name else (at_full_rank < 1e-6).all()


def test_lognormal_agrees_with_importance_sampling(tmp_path):
    study, summary = run("lognormal", tmp_path)
    *_, u, sd = measurements("lognormal")

    def residuals(modes):
        return np.hstack([(study.prior.values(modes)["field"] - u) / sd, modes])

    fit = least_squares(lambda modes: residuals(modes[None])[0], np.zeros(30))
    normal = np.random.default_rng(0).standard_normal((4000, 30))
    draws = fit.x + normal @ np.linalg.inv(np.linalg.cholesky(fit.jac.T @ fit.jac))
    log_weights = ((normal**2).sum(axis=1) - (residuals(draws) ** 2).sum(axis=1)) / 2
    weights = np.exp(log_weights - log_weights.max())
    covariance = np.cov(draws.T, aweights=weights)
    means = np.average(draws, axis=0, weights=weights)
    assert summary["verdict"] == "verified"
    assert is_right(
        summary["posterior"], gaussian(study.prior.names, means, np.linalg.inv(covariance))
    )


def test_conductivity_is_right_on_fifty_numbers():
    folder = EXAMPLES / "conductivity"
    solver, reference = (calibrum.import_file(folder / f"{n}.py") for n in ("solver", "reference"))
    conductivities = np.arange(1, 10) ** 1.5
    assert solver.solve(conductivities) == pytest.approx(reference.solve(conductivities))
    tables = tomllib.loads((folder / "study.toml").read_text())
    tables["model"] = lambda **k: {"u": solver.solve(list(k.values()))}
    tables["observations"]["u"]["file"] = folder / "sensors.txt"
    summary = calibrum.Study(**tables).run(progress=False).summary()
    sizes = summary["reduction"]["tables"]["u"]
    assert (summary["verdict"], sizes["from"], sizes["to"]) == ("verified", 32_000, 50)
    sensors = np.loadtxt(folder / "sensors.txt", skiprows=1)
    assert is_right(summary["posterior"], reference.posterior(sensors, draws=1500))


def test_the_conductivity_program_runs_from_its_study_file(cli, tmp_path):
    folder = shutil.copytree(EXAMPLES / "conductivity", tmp_path / "conductivity")
    checked = cli("check", folder / "study.toml")
    assert checked.returncode == 0, checked.stderr
    # At k = 1 the centre has the torsion function's known value, 0.07367.
    assert "to 0.073" in checked.stdout
