"""The tutorial and the examples in docs/plugins.md, followed step by step."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import calibrum

ROOT = Path(__file__).parents[2]


def test_it_leads_from_a_local_file_to_an_installed_plugin(environment, tmp_path):
    page = (ROOT / "docs/plugins.md").read_text()
    tutorial = page.partition("\n## Tutorial")[2].partition("\n## ")[0]
    printed = []
    for language, block in re.findall(r"```(\w+).*?\n(.*?)```", tutorial, re.DOTALL):
        if language != "sh":
            (tmp_path / block.split()[1]).write_text(block)
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "pip":
                study = tmp_path / "tank.toml"
                study.write_text(re.sub("plugins = .*", "", study.read_text()))
                environment.install(tmp_path / arguments[-1])
            else:
                printed.append(environment.run("python", "-m", program, *arguments, cwd=tmp_path))
    manual, tests, local, installed = printed
    assert "The expected value." in manual
    assert re.search(r"= \d+ passed in", tests)
    assert "Verdict: exact" in local
    summary = json.loads(installed)
    assert summary["plugins"]["prior exponential"] == "exponential-prior 1.0"
    assert summary["posterior"]["rate"]["mean"] == pytest.approx(0.3, abs=0.01)


def test_the_calibration_and_the_stage_are_right_with_public_names_alone(tmp_path, monkeypatch):
    page = (ROOT / "docs/plugins.md").read_text()
    source = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert set(re.findall(r"calibrum\w*\.(\w+)", source)) <= set(calibrum.__all__)
    monkeypatch.chdir(tmp_path)
    exec(source, {"__name__": "guide"})
    summary = calibrum.load("decay.out").summary()
    assert (summary["verdict"], summary["runs"]["new"]) == ("verified", 20)

    times = np.linspace(0, 4, 20)
    start, rate = np.meshgrid(np.linspace(1.95, 2.05, 201), np.linspace(0.67, 0.73, 201))
    levels = start[..., None] * np.exp(-rate[..., None] * times)
    weights = np.exp(-0.5 * np.sum((levels - 2 * np.exp(-0.7 * times)) ** 2, -1) / 0.01**2) / rate
    later = {key: summary["stages"]["later"][key][0] for key in ("mean", "sd")}
    for found, values in [(summary["posterior"]["rate"], rate), (later, start * np.exp(-3 * rate))]:
        mean = np.average(values, weights=weights)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        assert (found["mean"], found["sd"]) == pytest.approx((mean, sd), abs=0.1 * sd)
