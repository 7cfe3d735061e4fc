"""Every built-in plugin passes the suite of its kind. The samplers do so in tests/samplers."""

import importlib.util
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import io, special, stats

from calibrum import Prior, Registry, Series, create, testing
from calibrum.testing.designs import PARAMETERS

ROOT = Path(__file__).parents[3]
EXAMPLES, RECORDED = ROOT / "examples", ROOT / "tests/adapters/codes/recorded"
SOLVERS = ROOT / "tests/support/small_solvers.py"


def built_in(role, **needs):
    """A fixture that sets up a suite for each built-in of a kind, and so for those added later.

    The method named after the plugin and `_`, or else `usual`, returns its options. It may make
    the plugin `exempt` from the checks whose names hold some words.
    """
    names = [name for name, e in Registry().entries(role).items() if e.package == "calibrum"]
    marked = [
        pytest.param(name, marks=[pytest.mark.needs(name)] if name in needs else [])
        for name in names
    ]

    @pytest.fixture(autouse=True, params=marked)
    def choose(self, request, tmp_path_factory):
        name, check = request.param, request.node.originalname
        if name in needs and not needs[name]:
            pytest.skip(f"{name} is not installed")
        self.folder, self.request = tmp_path_factory.mktemp(role), request
        self.exempt = {}
        options = getattr(self, name.replace("-", "_") + "_", self.usual)()
        for words, reason in self.exempt.items():
            if any(word in check for word in words.split()):
                pytest.skip(reason)
        self.plugin = create(role, name, **options)

    return choose


class TestPriors(testing.PriorConformance):
    choose = built_in("prior")

    def usual(self):
        return {"low": 0.5, "high": 20}

    def normal_(self):
        return {"mean": 1, "sd": 2, "low": 0}

    def lognormal_(self):
        return {"median": 3, "log_sd": 0.7}

    def scipy_(self):
        return {"distribution": "gamma", "a": 2, "scale": 3}

    def karhunen_loeve_(self):
        return {"points": [0, 0.4, 0.7, 1], "sd": 1, "length": 0.5, "modes": 3}

    def fixed_(self):
        self.exempt = {"cdf bounds scores": "a fixed value has no density"}
        return {"value": 2.5}


class TestDesigns(testing.DesignConformance):
    choose = built_in("design")

    def usual(self):
        return {"runs": 128}

    def file_(self):
        self.exempt = {"correlation": "the user chooses a file's points"}
        points = Prior(PARAMETERS).sample(100, np.random.default_rng(0))
        np.savetxt(self.folder / "points.txt", points, header="a b c", comments="")
        return {"file": self.folder / "points.txt"}


class TestSurrogates(testing.SurrogateConformance):
    choose = built_in("surrogate")

    def usual(self):
        return {}

    def sparse_grid_(self):
        self.design = create("design", "sparse-grid", level=3)
        return {}

    def galerkin_(self):
        self.prior = Prior({"k": {"prior": "uniform", "low": 1, "high": 2}})
        self.model = lambda points: 1 / (1 + points)
        return {"system": f"{SOLVERS}:system"}


class TestReducers(testing.ReducerConformance):
    choose = built_in("reducer")

    def usual(self):
        return {"rank": 3}

    def features_(self):
        return {"features": ["arrival_time", "peak"], "threshold": 0.5}


class TestNoise(testing.NoiseConformance):
    choose = built_in("noise")

    def usual(self):
        return {"sigma": "sigma"}

    def correlated_(self):
        return {"sigma": "sigma", "length": "length"}

    def discrepancy_(self):
        return {"sigma": 0.1, "amplitude": "amplitude", "length": "length"}


class TestStages(testing.StageConformance):
    """The posterior of x is normal, with mean 0.8 and sd 0.8^0.5 / 2."""

    choose = built_in("stage")
    study = {
        "parameters": {"x": {"prior": "normal", "mean": 0, "sd": 1}},
        "model": {"kind": "python", "function": lambda x: {"y": x}, "vectorized": True},
        "observations": {"y": {"value": [1], "noise": {"sigma": 0.5}}},
    }

    def usual(self):
        name = self.request.node.callspec.params["choose"]
        self.expected = {
            "shrinkage": {"shrinkage": {"x": 1 - 0.2**0.5}},
            "fit": {"fit": {"observations": {"y": {"spread": (0.24 / 0.25) ** 0.5}}}},
            "map": {"map": {"point": {"x": 0.8}, "sd": {"x": 0.2**0.5}}},
            "model-error": {"runs": {"total": 0}},
            "predictive": {"predictive": {"y": {"mean": 0.8, "sd": 0.2**0.5}}},
        }[name]
        return {}


class TestCalibrations(testing.CalibrationConformance):
    choose = built_in("calibration")

    def usual(self):
        return {"budget": 60, **self.direct_()}

    def direct_(self):
        return {"sampler": {"kind": "auto", "ess": 1000}}

    def delayed_acceptance_(self):
        return self.usual() | {"budget": 4000}


class TestAnalyses(testing.AnalysisConformance):
    """The output's values are uniform on (0, 1) and on (1, 3)."""

    choose = built_in("analysis")

    def usual(self):
        pytest.fail("give this analysis its options and its `expected` statistics")

    def moments_(self):
        self.expected = {"mean": [0.5, 2], "sd": np.array([1, 2]) / 12**0.5}
        return {}

    def quantiles_(self):
        self.expected = {"q05": [0.05, 1.1], "q95": [0.95, 2.9]}
        return {"samples": 2000}

    def density_(self):
        width = 0.9 * 512**-0.2 / 12**0.5
        grid = np.linspace(-4 * width, 1 + 4 * width, 128)[:, None]
        smoothed = stats.norm.cdf(grid / width) - stats.norm.cdf((grid - 1) / width)
        self.expected = {"density": smoothed / [1, 2]}
        return {"samples": 512}

    def exceedance_(self):
        self.expected = {"probability": {"0.25": [0.75, 1], "2.5": [0, 0.25]}}
        return {"thresholds": [0.25, 2.5], "samples": 2000}

    def intervals_(self):
        self.expected = {"probability": {"0.2 to 1.5": [0.8, 0.25]}}
        return {"edges": [0.2, 1.5], "samples": 2000}

    def sobol_(self):
        self.design = create("design", "saltelli", runs=2048)
        self.expected = {"first": {"a": [1, 0], "b": [0, 1]}, "total": {"a": [1, 0]}}
        return {"resamples": 10}

    def morris_(self):
        self.design = create("design", "morris", runs=30)
        self.expected = {"mu_star": {"a": [1, 0], "b": [0, 2]}}
        return {}

    def hsic_(self):
        def kernel(rows):
            squares = ((rows[:, None] - rows) ** 2).sum(axis=2)
            centre = np.eye(len(rows)) - 1 / len(rows)
            centred = centre @ np.exp(-squares / squares.mean()) @ centre
            return centred / np.linalg.norm(centred)

        grid = np.mgrid[0:16, 0:16].reshape(2, -1).T
        self.expected = {"index": {"b": np.vdot(kernel(grid[:, 1:]), kernel(grid * [1, 2]))}}
        return {"samples": 512}


class TestReaders(testing.ReaderConformance):
    choose = built_in("reader")
    times, heads = np.array([0.5, 1, 2]), np.array([3.25, -1.5, 8])
    expected = Series(heads, times)

    @property
    def sample(self):
        return self.folder

    def usual(self):
        pytest.fail("give this reader a sample")

    def holding(self, contents, **options):
        (self.folder / "out").write_bytes(contents)
        return {"file": "out", **options}

    def text_(self):
        return self.holding(b"time,h\n0.5,3.25\n1,-1.5\n2,8\n", value="h", along="time")

    modflow6_observations_ = text_

    def regex_(self):
        return self.holding(
            b"t=.5 h=3.25\nt=1 h=-1.5\nt=2 h=8\n", pattern=r"t=(?P<along>\S+) h=(\S+)"
        )

    def json_(self):
        text = json.dumps({"t": self.times.tolist(), "h": self.heads.tolist()})
        return self.holding(text.encode(), value="h", along="t")

    def binary_(self):
        self.expected = Series(self.heads)
        return self.holding(self.heads.tobytes(), dtype="float64", shape=[3])

    def npy_(self):
        np.savez(self.folder / "out.npz", t=self.times, h=self.heads)
        return {"file": "out.npz", "value": "h", "along": "t"}

    def hdf5_(self):
        with h5py.File(self.folder / "out", "w") as file:
            file.update(t=self.times, h=self.heads)
        return {"file": "out", "value": "h", "along": "t"}

    def netcdf_(self):
        with io.netcdf_file(self.folder / "out", "w") as file:
            file.createDimension("t", 3)
            for name, values in {"t": self.times, "h": self.heads}.items():
                file.createVariable(name, "d", ["t"])[:] = values
        return {"file": "out", "value": "h", "along": "t"}

    def pest_(self):
        self.expected = Series(self.heads)
        (self.folder / "out.ins").write_text("pif @\n@heads@ !a! !b! !c!\n")
        return self.holding(b"heads 3.25 -1.5 8\n", instructions=self.folder / "out.ins")

    def freefem_array_(self):
        self.expected = Series(self.heads)
        return self.holding(b"3\n\t3.25\t-1.5\t8\n")

    def clawpack_gauge_(self):
        header = b"# level, time, q[  1], eta, aux[]\n"
        return self.holding(header + b"01 0.5 3.25 0\n01 1.0 -1.5 0\n01 2.0 8.0 0\n")

    def modflow6_heads_(self):
        records = [
            struct.pack("<2i2d16s3id", 1, 1, time, time, b"HEAD", 1, 1, 1, head)
            for time, head in zip(self.times, self.heads, strict=True)
        ]
        return self.holding(b"".join(records), cell=[1])

    def specfem2d_seismogram_(self):
        return self.holding(b"0.5 3.25\n1.0 -1.5\n2.0 8.0\n")

    def specfem2d_peak_(self):
        self.expected = Series([8], [120])
        (self.folder / "DATA").mkdir()
        (self.folder / "DATA/STATIONS").write_text("S1 AA 120 0 0 0\n")
        (self.folder / "AA.S1.BXX.semv").write_text("0.5 3.25\n1.0 -8\n2.0 1.5\n")
        return {"file": "*.semv"}


class TestModels(testing.ModelConformance):
    choose = built_in(
        "model",
        freefem=shutil.which("FreeFem++"),
        modflow6=shutil.which("mf6"),
        devito=importlib.util.find_spec("devito"),
    )
    values = {"x": 1.5}
    expected = {"y": 3}

    def usual(self):
        pytest.fail("give this model a small case")

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def python_(self):
        return {"function": f"{SOLVERS}:double", "vectorized": True}

    def devito_(self):
        return {"function": f"{SOLVERS}:step", "setup": f"{SOLVERS}:operator"}

    def manual_(self):
        self.exempt = {"outputs repeatable mpi": "the user makes this model's runs"}
        return {}

    def command_(self):
        script = 'BEGIN { print 2 * {{ x }} > "y.txt" }'
        return {"command": ["awk", script], "outputs": {"y": "y.txt"}}

    def dakota_(self):
        script = '$2 == "x" { print 2 * $1 > "results.out" }'
        return {"command": ["awk", script, "params.in"], "verbatim": True, "responses": ["y"]}

    def pest_(self):
        return {
            "command": ["awk", '{ print 2 * $1 > "y.txt" }', "x.txt"],
            "templates": {"x.txt": self.write("x.tpl", "ptf ~\n~x           ~\n")},
            "outputs": {"y": "y.txt"},
        }

    def umbridge_(self):
        self.values, self.expected = {"a": 1.5, "b": 2.0, "c": 3.0}, {"pair": [3, 5]}
        return {"url": self.request.getfixturevalue("server"), "outputs": ["pair", "id"]}

    def freefem_(self):
        self.write("y.edp", 'real x = 1;\n{ ofstream file("y.txt"); file << 2 * x << endl; }\n')
        return {"case": self.folder, "script": "y.edp", "outputs": {"y": "y.txt"}}

    def modflow6_(self):
        times, self.tolerance = [10, 100], 0.01
        theis = special.exp1(30**2 * 1e-4 / (4 * 0.02 * np.array(times))) / (4 * np.pi * 0.02 * 7)
        self.values, self.expected = {"k": 0.02, "ss": 1e-4}, {"h": -788 / 1440 * theis}
        head = {"file": "heads.csv", "value": "h30", "at": times}
        return {"case": EXAMPLES / "pumping_test/modflow6", "outputs": {"h": head}}

    def replay(self, run, file, column):
        """Recorded output stands in for a code that takes too long to build or to run."""
        self.expected = {"y": np.loadtxt(RECORDED / run / file)[:, column]}
        script = 'cat "$0/solver.log"; cp -R "$0"/[!s]* .'
        return {"command": ["sh", "-c", script, str(RECORDED / run)], "outputs": {"y": file}}

    def dclaw_(self):
        self.values = {"phi": 40.0}
        case = EXAMPLES / "debris_flow/dclaw"
        return {"case": case, **self.replay("dclaw/good", "gauge00032.txt", 2)}

    geoclaw_ = dclaw_

    def specfem2d_(self):
        case, self.values = EXAMPLES / "basin/specfem2d", {"shift": 1.0, "vs_2": 400.0}
        replay = self.replay("specfem2d/good", "OUTPUT_FILES/AA.S0001.BXX.semv", 1)
        return {
            "case": case,
            "templates": {"DATA/interfaces.dat": case / "interfaces.tpl"},
        } | replay


class TestExecutors(testing.ExecutorConformance):
    choose = built_in("executor")

    def usual(self):
        return {}

    def slurm_(self):
        """Scripts stand in for Slurm here. tests/campaign runs the real one."""
        scripts = {"sbatch": 'for last; do :; done; echo 1; eval "${last#--wrap=}"', "scancel": ""}
        for name, script in scripts.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / name).chmod(0o755)
        self.request.getfixturevalue("monkeypatch").setenv("PATH", str(self.folder), os.pathsep)
        return {}


@pytest.fixture(scope="module")
def server():
    command = [sys.executable, ROOT / "tests/adapters/protocols/umbridge_server.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()
