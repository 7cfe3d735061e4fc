"""The manual's code runs, its study fragments are TOML, and its links lead somewhere."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from pages import blocks, prepare, run

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def follow(page, folder, shell=False):
    """Run a page's commands and then its Python. Returns what was printed."""
    return prepare(page, folder, shell) + run([sys.executable, "page.py"], folder)


def test_the_tutorial_gives_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.delenv("CALIBRUM_NO_REPORT")
    printed = follow(ROOT / "docs/tutorial.md", tmp_path, shell=True)
    assert printed.count("Verdict: verified") == 2 and "explains the data" in printed
    means = re.findall(r"^rate +(\S+)", printed, re.MULTILINE)[-2:]
    assert list(map(float, means)) == pytest.approx([0.0507] * 2, abs=2e-4)
    assert (tmp_path / "study.out/report.html").exists()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "python" in dict(blocks(p)) and p.stem != "tutorial"], ids=name_of
)
def test_the_python_runs(page, tmp_path):
    assert "unverified" not in follow(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_fragments_parse_and_links_hold(page):
    for language, text in blocks(page):
        if language == "toml":
            assert tomllib.loads(text)
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
