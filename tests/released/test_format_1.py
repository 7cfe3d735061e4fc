"""The first stored result and journal, which every release must open."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import calibrum

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.filterwarnings("error")
def test_format_1_still_opens(tmp_path):
    """The sample is of y = a + b t and z = a b, written by 0.1.0. Never record it again."""
    result = calibrum.load(FORMAT_1)
    assert result.summary() == json.loads((FORMAT_1 / "summary.json").read_text())
    assert result.posterior["a"].mean() == pytest.approx(result.summary()["posterior"]["a"]["mean"])
    a, b = (result.runs["parameters"][name] for name in "ab")
    assert np.allclose(result.runs["outputs"]["z"], a * b)
    line = 1 + 2 * result.runs["coordinates"]["y"]
    assert result.surrogates["z"].predict([1, 2]) == pytest.approx(2, abs=1e-6)
    assert result.surrogates["y"].predict([1, 2])[0] == pytest.approx(line, abs=1e-6)
    assert result.surrogates["observations"].predict([1, 2])[0] == pytest.approx(line, abs=0.02)
    assert result.report(tmp_path).read_text(encoding="utf-8").count("<img") >= 9
    assert len(result.to_csv(tmp_path)) == 2


def test_a_journal_of_format_1_still_answers(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "moved")
    text = (folder / "study.toml").read_text()
    (folder / "study.toml").write_text(re.sub(r"(?s)\[observations.*(?=\[design)", "", text))
    result = calibrum.Study.from_file(folder / "study.toml").run(folder, report=False)
    assert result.summary()["runs"] == {"total": 16, "new": 0, "failed": 0}
