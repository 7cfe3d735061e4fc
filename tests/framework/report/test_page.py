"""report.html: when it is written, what it holds, and what a browser makes of it."""

import base64
import html
import os
import re
import shutil
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

import calibrum

pytestmark = pytest.mark.usefixtures("reports_are_written")

UNIT = {"prior": "uniform", "low": 0, "high": 1}
STUDY = """
[parameters]
a = { prior = "uniform", low = 0, high = 1 }
[model]
kind = "command"
command = ["cp", "in.txt", "out.txt"]
templates = { "in.txt" = "in.tpl" }
env = { LICENCE = "hunter2" }
outputs.y = { file = "out.txt" }
[design]
kind = "sobol"
runs = 8
[[analyses]]
kind = "moments"
"""
SMALL = {"parameters": {"a": UNIT}, "design": {"kind": "sobol", "runs": 4}}


def double(a):
    return {"y": 2 * a}


def page_of(result):
    """The page, on which no plot has failed."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return result.report().read_text(encoding="utf-8")


def pictures(page):
    """The words in each picture, by the name of its plot."""
    found = re.findall(r'base64,([^"]*)"[^>]*alt="Plot: (\w+)"', page)
    trees = {name: ElementTree.fromstring(base64.b64decode(svg)) for svg, name in found}
    return {name: [t.text for t in tree.iterfind(".//{*}text")] for name, tree in trees.items()}


def test_a_calibration_leads_with_its_verdict_and_keeps_names_as_text(calibrated, awkward):
    page = page_of(calibrated)
    drawn = pictures(page)
    wanted = {"marginals", "corner", "fit", "predictions", "surrogate", "rounds", "traces"}
    assert set(drawn) - {"workers"} == wanted | {"failures"}
    assert page.index(f'"badge">{calibrated.verdict}<') < page.index("<section")
    assert "<img src=x" not in page and awkward in html.unescape(page)
    assert any(text.startswith(awkward[:15]) and "$\\bad{$ & 水" in text for text in drawn["fit"])
    assert not re.search(r"""(src|href)="(?!data:|#)|url\(|@import|<script""", page)


def test_large_fields_leave_it_small(propagated):
    page = page_of(propagated)
    drawn = pictures(page)
    assert {"grid: probability: 1", "mesh: sd", "sum: density"} <= set(drawn["statistics"])
    assert {"grid: total index: a", "sum: sobol"} <= set(drawn["sensitivity"])
    assert {"surrogate", "spectra"} <= set(drawn)
    assert len(page) < 1_500_000


def test_fifty_parameters_are_all_listed_but_only_six_paired(wide):
    page = page_of(wide)
    drawn, names = pictures(page), list(wide.summary()["posterior"])
    assert len(names) == 50 and all(f">{name}</td>" in page for name in names)
    assert set(names) <= set(drawn["marginals"]) & set(drawn["correlations"])
    paired = set(drawn["corner"]) & set(names)
    assert len(paired) == 6 and {"u", "v"} <= paired
    assert "fields" in drawn and len(page) < 1_500_000


def test_model_error_reduced_tables_and_features(imperfect):
    drawn = pictures(page_of(imperfect))
    assert {"biased", "dense", "dense: residuals of the values kept", "peak 0.5"} <= set(
        drawn["fit"]
    )
    assert "biased: model error" in drawn["discrepancy"]
    assert "dense: 1 kept" in drawn["spectra"]


def test_many_runs_leave_it_small_and_its_doubts_come_first(finish):
    def holed(a, b):
        return {"y": np.where(a > 0.9, np.nan, a + b)}

    result = finish(
        parameters={"a": UNIT, "b": UNIT},
        model={"kind": "python", "function": holed, "vectorized": True},
        design={"kind": "monte-carlo", "runs": 30_000},
    )
    page = page_of(result)
    top = html.unescape(page[: page.index("<section")])
    assert "Do not rely" in top and result.summary()["reasons"][0][1:] in top
    assert {"outputs", "failures"} <= set(pictures(page)) and len(page) < 500_000


@pytest.mark.parametrize(
    "model",
    [
        lambda a: {"constant": 1e-300, "zeros": np.zeros(5), "cube": np.ones((5, 6, 7)) * a},
        lambda a: {"rows": np.outer([1, 2], [a, 1e9, 1e9 + a]), "one": np.array([[a]])},
        lambda a: {"line": calibrum.Series([a, 1, 2], [[0, 0], [1, 0], [2, 0]])},
    ],
)
def test_odd_outputs_are_drawn(finish, model):
    analyses = [{"kind": kind} for kind in ("moments", "quantiles", "density", "hsic")]
    for asked in ([], analyses):
        tables = SMALL | {"design": {"kind": "sobol", "runs": 16}, "analyses": asked}
        assert {"outputs", "statistics"} & set(pictures(page_of(finish(model=model, **tables))))


def test_the_command_writes_it_unless_told_not_to(cli, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "in.tpl").write_text("{{ a }}\n")
    page = tmp_path / "study.out" / "report.html"
    assert str(page) in cli("run", tmp_path / "study.toml").stdout
    text = page.read_text(encoding="utf-8")
    assert "in.tpl" in text and "hunter2" not in text and str(tmp_path) not in text

    assert cli("run", tmp_path / "study.toml", "--no-report").returncode == 0
    assert not page.exists(), "the report of an earlier result was left"
    alone = tmp_path / "elsewhere"
    alone.mkdir()
    shutil.copy(page.with_name("results.h5"), alone)
    assert cli("report", alone).returncode == 0
    assert pictures((alone / "report.html").read_text(encoding="utf-8")) == pictures(text)
    missing = cli("report", tmp_path)
    assert missing.returncode == 2 and "results.h5 does not exist" in missing.stderr


def test_it_is_not_drawn_without_a_folder_or_against_the_variable(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("calibrum.report.write_report", lambda *given: calls.append(given))
    study = calibrum.Study(model=double, **SMALL)
    with pytest.raises(calibrum.InputError, match="no folder"):
        study.run(workers=0).report()
    study.run(tmp_path, workers=0)
    monkeypatch.setenv("CALIBRUM_NO_REPORT", "1")
    result = study.run(tmp_path, workers=0)
    assert len(calls) == 1
    with pytest.raises(calibrum.InputError, match=r"must end in \.html"):
        result.report(result.path)


def test_a_failure_to_draw_does_not_touch_the_result(tmp_path, monkeypatch, capsys):
    def broken(*given, **named):
        raise RuntimeError("no fonts")

    study = calibrum.Study(model=double, **SMALL)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", broken)
    with pytest.warns(UserWarning, match="no fonts"):
        assert study.run(tmp_path, workers=0).verdict == "exact"
    assert "could not be drawn" in (tmp_path / "report.html").read_text(encoding="utf-8")
    monkeypatch.setattr("calibrum.report.write_report", broken)
    assert study.run(tmp_path, workers=0, progress=False).verdict == "exact"
    assert "the result is saved, but its report failed" in capsys.readouterr().err


def test_a_notebook_shows_the_verdict_and_the_tables(calibrated):
    view = calibrated._repr_html_()
    assert f">{calibrated.verdict}<" in view and ">rate</td>" in view and ">half_life</td>" in view
    assert "<img" not in view
    rules = re.findall(r"([^{}/]+)\{", re.search("<style>(.*)</style>", view, re.DOTALL)[1])
    assert all(part.strip().startswith(".calibrum") for rule in rules for part in rule.split(","))


@pytest.fixture
def browser(tmp_path):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("Chromium and its driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"]
    flags = ["headless", "no-first-run", f"user-data-dir={tmp_path}", "window-size=1100,700"]
    for flag in [*flags, *(f"disable-{part}" for part in quiet)]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.mark.needs("chromium")
def test_it_works_in_a_browser(calibrated, browser, awkward):
    def ask(expression):
        return browser.execute_script(f"return {expression}")

    browser.get(calibrated.report().as_uri())
    assert browser.title == f"study: {calibrated.verdict}"
    assert ask("document.querySelector('#verdict').getBoundingClientRect().bottom < innerHeight")
    widths = ask("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 8 and min(widths) > 200
    assert ask("performance.getEntriesByType('resource').length") == 0
    assert awkward in ask("document.querySelector('#failed-runs td').textContent")

    browser.find_element("link text", "Chains").click()
    assert 0 < ask("document.querySelector('#chains h2').getBoundingClientRect().top") < 150
    browser.set_window_size(500, 800)
    assert ask("document.documentElement.scrollWidth <= innerWidth")
    assert browser.get_log("browser") == []
