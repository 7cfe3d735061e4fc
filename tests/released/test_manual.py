"""The programs in the manual of 0.1.0 work unchanged, and give right numbers."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import calibrum
from pages import prepare, run

MANUAL = Path(__file__).parent / "v0_1/manual"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page in an empty folder. Its Python runs in this process, and gives its variables."""
    monkeypatch.chdir(tmp_path)

    def follow(name):
        prepare(MANUAL / f"{name}.md", tmp_path, shell=True)
        return runpy.run_path("page.py", run_name="__main__")

    return follow


def moments(points, log_density):
    """The mean and sd of a density that is known, but for a factor, on an even grid."""
    weights = np.exp(log_density - log_density.max())
    mean = np.average(points, weights=weights)
    return mean, np.sqrt(np.average((points - mean) ** 2, weights=weights))


def assert_right(draws, mean, sd):
    """The limits are those that the verdict promises."""
    assert draws.mean() == pytest.approx(mean, abs=0.15 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.15)


def test_every_page_has_a_test():
    assert all(f"test_{page.stem.replace('-', '_')}" in globals() for page in MANUAL.iterdir())


def test_clusters(follow):
    result = follow("clusters")["result"]
    assert result.verdict == "exact"
    assert result.read("analyses/moments/y/mean") == pytest.approx(1 / 3, abs=0.01)


def test_data_files(follow):
    table = follow("data-files")["table"]
    assert table.names == ["Time (min)", "Head (m)"]
    np.testing.assert_array_equal(table.column("head"), [-0.13, np.nan, -0.37])


def test_iterative_pce(follow):
    result = follow("iterative-pce")["result"]
    q = np.linspace(0, 10, 2001)
    log_density = -0.5 * q**2 - 0.5 * ((np.exp(np.tanh(q / 2)) - 2.6) / 0.05) ** 2
    assert result.verdict == "verified"
    assert_right(result.posterior["q"], *moments(q, log_density))


def test_model_error(follow):
    page = follow("model-error")
    assert page["result"].verdict == "verified"
    corrected = page["result"].read("discrepancy/y/corrected/mean")
    assert corrected == pytest.approx(np.sin(1.5 * page["x"]), abs=0.02)


def test_plugins(install, tmp_path):
    def without_pip(command, folder):
        if command[0] != "pip":
            return run([sys.executable, "-m", *command], folder)
        # The page's prose has its reader drop this line once the package is installed.
        study = folder / "tank.toml"
        study.write_text(re.sub("plugins = .*", "", study.read_text()))
        install(folder)
        return ""

    printed = prepare(MANUAL / "plugins.md", tmp_path, shell=True, run=without_pip)
    assert "The expected value." in printed and "Verdict: exact" in printed
    assert re.search(r"= \d+ passed in", printed)
    assert '"prior exponential": "exponential-prior 1.0"' in printed
    rate = np.linspace(0, 1, 2001)
    residuals = np.exp(-np.outer(rate, [1, 2, 3])) - [0.75, 0.53, 0.41]
    log_density = -rate / 0.5 - 0.5 * ((residuals / 0.02) ** 2).sum(axis=1)
    draws = calibrum.load(tmp_path / "tank.out").posterior["rate"]
    assert_right(draws, *moments(rate, log_density))


def test_posterior(follow):
    page = follow("posterior")
    start, rate = np.meshgrid(np.linspace(1.7, 2.3, 101), np.linspace(0.5, 0.9, 101))
    residuals = start[..., None] * np.exp(-rate[..., None] * page["times"]) - page["measured"]
    mean, sd = moments(rate, -np.log(rate) - 0.5 * ((residuals / 0.05) ** 2).sum(axis=-1))
    summary = page["summary"]
    assert summary["verdict"] == "exact" and "explains the data" in summary["fit"]["message"]
    assert_right(page["result"].posterior["rate"], mean, sd)
    assert summary["map"]["point"]["rate"] == pytest.approx(mean, abs=0.2 * sd)
    longest = np.log(2) / stats.norm.ppf(0.05, mean, sd)
    assert summary["predictive"]["half_life"]["q95"] == pytest.approx(longest, rel=0.01)
    assert np.mean(page["measured"] < page["upper"]) > 0.85


def test_priors_and_noise(follow):
    page = follow("priors-and-noise")
    v1, v2 = page["points"].T
    assert len(v1) == 1000 and np.all((v1 > 1000) & (v1 < 3000) & (v2 > v1))
    assert np.corrcoef(v1, v2)[0, 1] > 0.5
    assert np.isfinite(page["prior"].log_density(page["points"])).all()
    # Eight modes hold nearly all of the field's variance.
    variance = (page["field"].value(np.eye(8)) ** 2).sum(axis=0)
    assert variance == pytest.approx(np.full(50, 0.5**2), rel=0.2)


def test_propagation(follow):
    page = follow("propagation")
    # With y = exp(a) + 0.3 a b, these are the variances due to a, to b, and to both at once.
    of_a, of_b, joint = (np.e**2 - 1) / 2 - (np.e - 1) ** 2, 0.09 / 4, 0.09 / 12
    total = calibrum.create("analysis", "sobol").of(page["fitted"]).overall["total"]
    expected = np.array([of_a + joint, of_b + joint]) / (of_a + of_b + joint)
    assert [total["a"], total["b"]] == pytest.approx(expected, abs=1e-3)
    upper = calibrum.create("analysis", "quantiles").of(page["runs"]).maps["q95"]
    assert upper == pytest.approx(np.quantile(page["y"], 0.95), rel=0.03)

    # The page leaves the model of its study file to the reader.
    Path("model.py").write_text("def forward(K, recharge):\n    return {'head': 3 * recharge}\n")
    result = calibrum.Study.from_file("study.toml").run(workers=0)
    assert result.verdict == "verified"
    assert result.read("analyses/moments/head/mean") == pytest.approx(0.6, abs=1e-3)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_results(follow):
    result = follow("results")["result"]
    assert result.verdict == "verified" and Path("fit.png").stat().st_size
    assert result.posterior["rate"].mean() == pytest.approx(1, abs=0.01)
    curve = 2 * np.exp(-np.linspace(0, 4, 20))
    assert result.surrogate.predict([[2.0, 1.0]])[0] == pytest.approx(curve, abs=0.01)


def test_samplers(follow):
    chains = follow("samplers")["chains"]
    assert chains.ess.min() >= 2000 and not chains.doubts
    a = np.linspace(-2, 2, 2001)
    # Integrating over b leaves a normal density of a**2, with the two variances added.
    assert_right(chains.draws[..., 0], *moments(a, -0.5 * a**4 / 1.01))


def test_solvers(follow):
    page = follow("solvers")
    result = calibrum.load("decay.out")
    mean = [integrate.quad(lambda r, t=t: np.exp(-r * t), 0.5, 2)[0] / 1.5 for t in page["times"]]
    assert result.verdict == "exact"
    assert result.read("analyses/moments/mass/mean") == pytest.approx(mean, abs=0.005)

    # The page defines this model, and leaves its use to the reader.
    study = calibrum.Study(
        parameters={"rate": stats.uniform(0, 1)},
        model=page["Decay"](end=2),
        design={"kind": "sobol", "runs": 4},
    )
    runs = study.run(workers=0).runs
    assert runs["outputs"]["mass"] == pytest.approx(np.exp(-2 * runs["parameters"]["rate"]))


def test_surrogates(follow):
    page = follow("surrogates")
    wave = calibrum.load_surrogate("wave.h5").predict([[2.0, 1.0]])
    assert wave[0] == pytest.approx(np.sin(2 * page["times"]), abs=0.02)
    mean = calibrum.create("analysis", "moments").of(page["expansion"]).maps["mean"]
    assert mean == pytest.approx(np.log(3), abs=1e-6)


@pytest.mark.usefixtures("reports_are_written")
def test_tutorial(follow):
    follow("tutorial")
    for out in ("study.out", "coffee.out"):
        result = calibrum.load(out)
        assert result.verdict == "verified"
        assert result.posterior["rate"].mean() == pytest.approx(0.0507, abs=2e-4)
        assert result.posterior["room"].mean() == pytest.approx(22.2, abs=0.1)
    assert Path("study.out/report.html").exists() and Path("corner.png").exists()
