"""The tutorial in docs/plugins.md, followed step by step."""

import json
import re
import shlex
from pathlib import Path

import pytest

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
