"""Journals and results that 0.1.0 wrote open whole, and their runs are used again.

The solvers log their own calls, and the journals are read here by their documented format, so no
count rests on the code that is being tested.
"""

import json
import re
import shutil
import struct
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import calibrum
from problems import errors, is_right

STORED = Path(__file__).parent / "v0_1/stored"
HEAD = struct.Struct("<8sIIIQI")
"""A frame's mark, its checksum, the lengths of its facts, key and data, and the data's checksum."""
TIMES = np.linspace(0, 3.5, 8)
MEASURED = [2.03, 1.38, 1.02, 0.66, 0.53, 0.31, 0.27, 0.15]


def frames(journal):
    """Where each frame of a format-1 journal starts, with its facts and its key."""
    start = len(b"calibrum journal 1\n")
    while start < len(journal):
        _, _, facts, key, data, _ = HEAD.unpack_from(journal, start)
        body = journal[start + HEAD.size :]
        yield start, json.loads(body[:facts]), body[facts : facts + key]
        start += HEAD.size + facts + key + data


def stored_runs(name):
    """The status of each run that 0.1.0 made, by its (start, rate)."""
    runs = {}
    for _, facts, key in frames((STORED / name / "journal").read_bytes()):
        if facts["type"] == "run":
            rate, start = struct.unpack("<2d", key.partition(b"\n")[2])
            runs[start, rate] = facts["status"]
    return runs


def used_runs(result):
    points = zip(*(result.runs["parameters"][name] for name in ("start", "rate")), strict=True)
    return dict(zip(points, result.runs["status"], strict=True))


def assert_outputs_belong_to_their_points(result):
    runs = result.runs
    start, rate = (runs["parameters"][name][:, None] for name in ("start", "rate"))
    ok = np.array(runs["status"])[:, None] == "ok"
    expected = np.where(ok, start * np.exp(-rate * TIMES), np.nan)
    np.testing.assert_allclose(runs["outputs"]["level"], expected, rtol=1e-12)


def assert_every_reader_was_right(result):
    start, rate = (result.runs["parameters"][name] for name in ("start", "rate"))
    expected = {
        "text": np.column_stack([start, rate]),
        "resampled": np.column_stack([start, (start + rate) / 2, rate]),
        "json": rate,
        "regex": start,
        "binary": [[1, 2, 3]] * 4,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(result.runs["outputs"][name], values, rtol=1e-12, err_msg=name)


@pytest.fixture(scope="module")
def reference():
    """The posterior of every stored calibration, by quadrature."""
    start, rate = np.meshgrid(np.linspace(1.7, 2.3, 101), np.linspace(0.5, 0.9, 101))
    residuals = start[..., None] * np.exp(-rate[..., None] * TIMES) - MEASURED
    weights = np.exp(-0.5 * ((residuals / 0.05) ** 2).sum(axis=-1))
    posterior = {}
    for name, grid in {"start": start, "rate": rate}.items():
        mean = np.average(grid, weights=weights)
        variance = np.average((grid - mean) ** 2, weights=weights)
        posterior[name] = {"mean": mean, "sd": np.sqrt(variance)}
    return posterior


class Copy:
    """The stored studies, moved to another folder."""

    def __init__(self, folder):
        self.folder = shutil.copytree(STORED, folder / "moved")
        self.log = folder / "calls"
        self.log.touch()

    @property
    def calls(self):
        """The (start, rate) of each run that a solver has made here."""
        return [tuple(map(float, line.split())) for line in self.log.read_text().splitlines()]

    def run(self, name, **settings):
        study = calibrum.Study.from_file(self.folder / f"{name}.toml")
        return study.run(self.folder / name, progress=False, workers=0, **settings)

    def edit(self, name, old, new):
        study = self.folder / f"{name}.toml"
        assert old in study.read_text()
        study.write_text(study.read_text().replace(old, new))

    def round_differently(self, name):
        """Make the journal look like one from a machine that chose other points after the first
        batch, by changing the digests of the later batches."""
        path = self.folder / name / "journal"
        journal = bytearray(path.read_bytes())
        steps = [start for start, facts, _ in frames(journal) if facts["type"] == "step"]
        assert len(steps) > 1
        for start in steps[1:]:
            body = slice(start + HEAD.size, start + HEAD.size + HEAD.unpack_from(journal, start)[2])
            journal[body] = re.sub(rb"[0-9a-f]{16}", b"0" * 16, journal[body])
            checksum = zlib.crc32(journal[start + struct.calcsize("<8sI") : body.stop])
            struct.pack_into("<I", journal, start + struct.calcsize("8s"), checksum)
        path.write_bytes(journal)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    made = Copy(tmp_path)
    monkeypatch.setenv("SOLVER_CALLS", str(made.log))
    return made


def assert_reused(copy, name, result, most):
    """What holds on any machine, for a study that may make `most` runs in all."""
    stored, calls = stored_runs(name), copy.calls
    assert not stored.keys() & calls, "a stored point was run again"
    assert stored.items() <= used_runs(result).items(), "a stored run was left out"
    assert len(stored) + len(calls) <= most, "the stored runs were not counted"
    assert result.summary()["runs"]["new"] == len(calls)
    assert_outputs_belong_to_their_points(result)


@pytest.mark.parametrize("rounding", ["as here", "other"])
@pytest.mark.parametrize(
    ("name", "most", "verdict"),
    [
        ("adaptive_and_design", 60 + 16, "verified"),
        ("killed", 40, "verified"),
        ("spent", 12, "unverified"),
        ("raised", 40, "verified"),
        ("failed", 60, "verified"),
        ("delayed_acceptance", 200, "unverified"),
    ],
)
def test_a_calibration_goes_on_from_its_runs(copy, reference, name, most, verdict, rounding):
    if rounding == "other":
        copy.round_differently(name)
    result = copy.run(name)
    assert_reused(copy, name, result, most)
    assert result.verdict == verdict
    posterior = result.summary()["posterior"]
    if verdict == "verified":
        assert is_right(posterior, reference)
    else:
        # The shortest chains have 140 effective draws, so this is four standard errors of a mean.
        assert max(errors(posterior, reference)) < 0.35


def test_a_spent_budget_that_is_raised_buys_only_the_difference(copy):
    copy.edit("spent", "budget = 12", "budget = 15")
    assert_reused(copy, "spent", copy.run("spent"), most=15)
    assert copy.calls


def test_a_stored_design_takes_nothing_from_the_calibrations_budget(copy):
    copy.round_differently("adaptive_and_design")
    copy.edit("adaptive_and_design", "budget = 60", "budget = 32")
    result = copy.run("adaptive_and_design")
    assert_reused(copy, "adaptive_and_design", result, most=32 + 16)
    assert result.verdict == "verified"


def test_a_design_needs_no_new_run_when_its_calibration_is_dropped(copy):
    text = (copy.folder / "adaptive_and_design.toml").read_text()
    copy.edit("adaptive_and_design", text[text.index("[observations") : text.index("[design")], "")
    result = copy.run("adaptive_and_design")
    assert result.summary()["runs"] == {"total": 16, "new": 0, "failed": 0} and not copy.calls
    assert_outputs_belong_to_their_points(result)


def test_a_killed_design_makes_only_the_runs_that_it_lacks(copy):
    result = copy.run("killed_design")
    assert_reused(copy, "killed_design", result, most=16)
    assert (len(copy.calls), result.verdict) == (8, "exact")


def test_failed_runs_are_repeated_only_on_request(copy):
    result = copy.run("failed_design")
    assert_reused(copy, "failed_design", result, most=16)
    assert result.verdict == "unverified"
    assert Counter(result.runs["reason"]) == {"": 13, "the tank overflows": 3}
    copy.run("failed_design", retry_failed=True)
    failed = [point for point, status in stored_runs("failed_design").items() if status != "ok"]
    assert sorted(copy.calls) == sorted(failed)


def test_the_runs_of_a_command_hold_without_their_folders(copy, cli):
    """With the folders there, a changed digest of the readers would pass unseen."""
    shutil.rmtree(copy.folder / "command/runs")
    done = cli("run", "command.toml", "--out", "command", "--json", cwd=copy.folder)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["runs"] == {"total": 4, "new": 0, "failed": 0}
    assert not copy.calls
    assert_every_reader_was_right(calibrum.load(copy.folder / "command"))


def test_kept_folders_are_read_again_for_a_new_output(copy):
    added = 'other = { file = "table.csv", value = "other", row = 0 }'
    copy.edit("command", "[model.outputs]", f"[model.outputs]\n{added}")
    result = copy.run("command")
    assert not copy.calls
    assert_every_reader_was_right(result)
    assert np.array_equal(result.runs["outputs"]["other"], result.runs["parameters"]["rate"])


def test_an_edited_solver_is_run_again(copy):
    """The negative control: the log does show a stored point that is run again."""
    with (copy.folder / "solver.sh").open("a") as solver:
        solver.write("# Edited.\n")
    copy.run("command")
    assert sorted(copy.calls) == sorted(stored_runs("command"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["failed", "delayed_acceptance", "command"])
def test_a_result_opens_whole(name, tmp_path):
    result = calibrum.load(STORED / name)
    summary = json.loads((STORED / name / "summary.json").read_text())
    assert result.summary() == summary
    assert used_runs(result) == stored_runs(name)
    if name == "command":
        assert_every_reader_was_right(result)
    else:
        assert_outputs_belong_to_their_points(result)
        mean = summary["posterior"]["rate"]["mean"]
        assert result.posterior["rate"].mean() == pytest.approx(mean)
        curve = 2 * np.exp(-0.7 * TIMES)
        assert result.surrogate.predict([2, 0.7])[0] == pytest.approx(curve, abs=0.01)
    assert "<img" in result.report(tmp_path).read_text(encoding="utf-8")
    assert len(result.to_csv(tmp_path)[0].read_text().splitlines()) == 1 + summary["runs"]["total"]
