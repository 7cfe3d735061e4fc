"""Features in combination, through `Study` and the command line."""

import json
import shutil
import textwrap

import numpy as np
import pytest

import calibrum
from calibrum import Draws, Posterior, Series, Study
from calibrum.loading import providers
from calibrum.scaffold.plugins import analysis, calibration, design, model, noise, prior
from line_study import MEAN, SD, TIMES, Scripted, assert_right

FILES = {
    "solver.py": """
        import os, pathlib, signal
        import numpy as np

        HOME = pathlib.Path(__file__).parent

        def logged(name, *values):
            with open(HOME / "runs.log", "a") as file:
                print(name, *values, file=file)
            stop, made = HOME / "stop", (HOME / "runs.log").read_text().splitlines()
            if stop.exists() and len(made) >= int(stop.read_text()):
                os.kill(os.getppid(), signal.SIGTERM)

        def fine(a, b, gain):
            logged("fine", a, b, gain)
            if b < -1:
                raise ValueError("too low")
            return {"y": gain * (a + b * np.linspace(0, 1, 6))}

        def other(a, b, gain):
            logged("other", a, b, gain)
            return {"y": gain * a * b}
    """,
    "mine.py": """
        import calibrum
        from calibrum.scaffold.plugins.stage import Scenario

        @calibrum.hookimpl
        def calibrum_stages():
            return {"scenario": Scenario}
    """,
    "study.toml": """
        plugins = ["mine.py"]
        parameters.a = { prior = "normal", mean = 0, sd = 2 }
        parameters.b = { prior = "normal", mean = 0, sd = 2 }
        parameters.gain = 1
        model = { kind = "python", function = "solver.py:fine" }
        observations.y = { value = [1.05, 1.32, 1.85, 2.17, 2.66, 2.96], noise = { sigma = 0.1 } }
        calibration.budget = 50
        calibration.reducer = { kind = "pca", rank = 2 }
        calibration.sampler = { kind = "auto", ess = 2000 }
        design = { kind = "sobol", runs = 16, failures = "impossible" }
        analyses = ["moments", { kind = "moments", name = "after", under = "posterior" }]

        [[stages]]
        kind = "scenario"
        name = "doubled"
        draws = 20
        budget = 20
        output = "y"
        variant.set.gain = 2

        [[stages]]
        kind = "scenario"
        name = "product"
        draws = 20
        budget = 20
        output = "y"
        variant = { set = { gain = 3 }, model = { kind = "python", function = "solver.py:other" } }
    """,
}


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def findings(done):
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    return summary["runs"].pop("new"), summary


@pytest.fixture(scope="module")
def whole(cli, tmp_path_factory):
    """A reducer, failed runs, a design, analyses and two scenarios, in one unbroken call."""
    folder = write(tmp_path_factory.mktemp("whole"), FILES)
    return findings(cli("run", folder / "study.toml", "--json", "--workers", 0))[1]


def test_every_stage_is_right_beside_the_others(whole):
    assert_right(whole)
    stages = whole["stages"]
    assert [stage["verdict"] for stage in stages.values()] == ["verified"] * 4
    assert stages["calibration"]["runs"]["failed"] and stages["propagation"]["runs"]["failed"]
    assert whole["runs"]["total"] == sum(stage["runs"]["total"] for stage in stages.values())
    assert whole["analyses"]["after"]["y"]["mean"][0] == pytest.approx(MEAN[0], abs=0.15 * SD[0])
    assert stages["doubled"]["mean"] == pytest.approx(2 * (MEAN[0] + MEAN[1] * TIMES), abs=0.12)
    assert stages["product"]["mean"] == pytest.approx(3 * MEAN.prod(), abs=0.15)


@pytest.mark.parametrize("ranks", [None, 3])
def test_stops_in_every_stage_change_nothing_and_lose_only_runs_in_flight(
    cli, tmp_path, whole, ranks
):
    study, log = write(tmp_path, FILES) / "study.toml", tmp_path / "runs.log"
    total, rng = whole["runs"]["total"], np.random.default_rng(ranks)
    for before_end in (66, 50, 30, 12):
        (tmp_path / "stop").write_text(str(total - before_end + rng.integers(3)))
        done = cli("run", study, ranks=ranks)
        assert done.returncode and "stopped by SIGTERM" in done.stderr
    (tmp_path / "stop").unlink()
    new, summary = findings(cli("run", study, "--json", ranks=ranks))
    assert summary == whole and new < 66
    assert len(set(log.read_text().splitlines())) == total
    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    assert findings(cli("run", moved / "study.toml", "--json")) == (0, whole)
    assert json.loads(cli("status", moved / "study.out", "--json").stdout)["runs"]["total"] == total


def test_a_designs_run_that_stops_short_fails_and_can_be_retried(line, tmp_path):
    mended = str(tmp_path / "mended")

    def forward(a, b, gain):
        import os

        count = 3 if a > 2 and not os.path.exists(mended) else 6  # noqa: PTH110
        return {"y": Series(a + b * TIMES[:count], TIMES[:count])}

    tables = {"model": line.model(forward), "observations": {}, "analyses": ["moments"]}
    tables["design"] = {"kind": "sobol", "runs": 32}
    summary = line.run(**tables)
    short = int(np.sum(line.result.runs["parameters"]["a"] > 2))
    assert summary["verdict"] == "unverified"
    assert summary["failures"]["reasons"] == {
        "output 'y' is cut short: it has 3 values, and most runs give 6": short
    }
    (tmp_path / "mended").touch()
    assert line.run(**tables, campaign={"workers": 0, "retry_failed": True})["verdict"] == "exact"
    assert line.runs == 32 + short


def test_a_local_design_can_imply_a_local_surrogate(line, tmp_path):
    source = """
        import calibrum
        from calibrum.scaffold.plugins.design import Antithetic
        from calibrum.scaffold.plugins.surrogate import Quadratic

        class Paired(Antithetic):
            def implied_surrogate(self):
                return {"kind": "mine"}

        calibrum_designs = calibrum.hookimpl(lambda: {"paired": Paired})
        calibrum_surrogates = calibrum.hookimpl(lambda: {"mine": Quadratic})
    """
    plugins = [write(tmp_path, {"implied.py": source}) / "implied.py"]
    paired = {"kind": "paired", "runs": 40}
    summary = line.run(plugins=plugins, observations={}, design=paired, analyses=["moments"])
    assert summary["verdict"] == "verified"
    assert summary["analyses"]["moments"]["end"]["sd"] == pytest.approx(8**0.5, rel=0.02)


def test_the_runs_of_a_design_add_to_those_of_direct_sampling(line):
    def forward(a, b, gain):
        return {"y": np.where(a[:, None] < -3, np.nan, a[:, None] + np.outer(b, TIMES))}

    tables = {"model": {"kind": "python", "function": forward, "vectorized": True}}
    alone = line.run(**tables)["runs"]
    both = line.run(**tables, design={"kind": "sobol", "runs": 256})["runs"]
    failed = int(np.sum(line.result.runs["parameters"]["a"] < -3))
    assert failed and alone["failed"]
    assert both == {
        "total": alone["total"] + 256,
        "new": alone["new"] + 256,
        "failed": alone["failed"] + failed,
    }


class Names(list):
    """Counts the names that are looked at."""

    looks = 0

    def index(self, name):
        Names.looks += (found := super().index(name)) + 1
        return found

    def __iter__(self):
        Names.looks += len(self)
        return super().__iter__()


class Vector(calibrum.Marginal):
    vector = True
    normal: calibrum.Marginal = calibrum.create("prior", "normal", mean=0, sd=1)
    size = property(lambda self: 10_000)

    def log_density(self, x):
        return self.normal.log_density(x)

    def cdf(self, x):
        return self.normal.cdf(x)

    def quantile(self, level):
        return self.normal.quantile(level)

    def value(self, coordinates):
        return coordinates

    def coordinates(self, values):
        return values


def test_a_hundred_members_serve_ten_thousand_inputs_with_no_quadratic_step(line):
    def smoother(problem, rng):
        problem.prior.names, members = Names(problem.prior.names), problem.prior.sample(100, rng)
        members[:, 1] = rng.normal(0.8, 0.2**0.5, 100)
        for _ in range(20):
            assert np.array_equal(problem.inputs_of(members), members[:, 1:])
        assert Names.looks <= 10_001
        check = problem.check(members, lambda points: problem.likelihood(points[:, 1:2], points))
        return Posterior(Draws(members), check=check)

    summary = line.run(
        parameters={"sigma": {"prior": "uniform", "low": 0.499, "high": 0.501}, "k": Vector()},
        model=lambda k: {"y": k[0]},
        observations={"y": {"value": [1], "noise": {"sigma": "sigma"}}},
        calibration=Scripted(script=smoother),
    )
    assert (summary["verdict"], summary["runs"]["total"]) == ("verified", 100)
    assert summary["fit"]["adequate"]


def test_the_host_needs_none_of_the_built_in_plugins(monkeypatch, tmp_path):
    monkeypatch.setattr(providers, "installed", lambda path: ([], {}))
    assert not any(map(calibrum.Registry().entries, calibrum.hookspecs.ROLES))
    triangle = prior.Triangular(low=0.5, peak=1, high=3)
    (solver,) = (cls for cls in calibrum.Model.__subclasses__() if cls.__module__ == model.__name__)
    (errors,) = (cls for cls in calibrum.Noise.__subclasses__() if cls.__module__ == noise.__name__)
    summary = (
        Study(
            parameters={"height": triangle, "rate": triangle},
            model=solver(times=[0]),
            observations={"level": {"value": [2], "noise": errors(sigma=0.5, share=0.01)}},
            calibration=calibration.Importance(draws=1500),
            design=design.Antithetic(runs=200),
            analyses=[analysis.TailMean(share=0.2)],
        )
        .run(tmp_path, progress=False, workers=0)
        .summary()
    )
    assert (summary["verdict"], summary["runs"]["total"]) == ("exact", 1700)
    assert summary["posterior"]["height"]["mean"] == pytest.approx(1.79, abs=0.05)
