"""`calibrum init`, through to a run of the study that it writes."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from calibrum import InputError, Study
from calibrum.starter.draft import draft, write_new
from calibrum.starter.settings import as_template, find_settings
from calibrum_adapters.templates import Template

EXAMPLE = Path(__file__).parents[3] / "examples" / "pumping_test"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("theis.py", "piezometer_h30.txt"):
        shutil.copy(EXAMPLE / name, tmp_path)
    template = (EXAMPLE / "input.tpl").read_text()
    (tmp_path / "in put.txt").write_text(
        template.replace("{{ K }}", "66.").replace("{{ Ss }}", "2e-5")
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_study_runs_as_it_is_written_and_is_never_overwritten(cli, folder):
    arguments = ["init", "python3 theis.py 'in put.txt'", "--output", "heads.csv"]
    assert cli(*arguments).returncode == 0
    study = folder / "study.toml"
    study.write_text(study.read_text().replace("runs = 64", "runs = 8"))
    assert list(tomllib.loads(study.read_text())["parameters"]) == [
        "conductivity",
        "specific_storage",
        "first_time",
    ]
    study.write_text(study.read_text().replace("along = 0 ", "#"))
    done = cli("run", study, "--json")
    assert json.loads(done.stdout)["runs"] == {"total": 8, "new": 8, "failed": 0}, done.stderr

    before = study.read_text()
    (folder / "in put.txt.tpl").unlink()
    again = cli(*arguments)
    assert (again.returncode, study.read_text()) == (2, before)
    assert "study.toml exists" in again.stderr
    assert not (folder / "in put.txt.tpl").exists()


def test_with_measurements_it_writes_a_calibration(folder):
    (folder / "heads.csv").write_text("time,h30,h90\n1,2,3\n4,5,6\n")
    command, data = ["python3", "theis.py", "in put.txt"], Path("piezometer_h30.txt")
    write_new(draft(command, Path("s.toml"), [], ["Conductivity,rate"], Path("heads.csv"), data))
    tables = tomllib.loads((folder / "s.toml").read_text())
    assert tables["model"]["outputs"]["y"] == {"file": "heads.csv", "value": "h30", "along": "time"}
    assert tables["observations"]["y"]["value"] == "head (m)"
    assert list(Study.from_file("s.toml").prior.names) == ["conductivity", "rate", "sigma"]


@pytest.mark.parametrize(
    ("command", "vary", "message"),
    [
        ("solver", [], "give it with --input"),
        ("solver < 'in put.txt'", [], "shell syntax"),
        ("solver 'in put.txt'", ["rat"], "did you mean 'rate'"),
        ("solver piezometer_h30.txt", [], "no named number"),
    ],
)
def test_what_cannot_be_guessed_is_asked_for(folder, command, vary, message):
    with pytest.raises(InputError, match=message):
        draft([command], Path("study.toml"), [], vary, None, None)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("&soil k=1.5d-3, n = 4, /\r\n", {"k": "1.5d-3", "n": "4"}),
        ("0.64   =: m_crit  # was 0.6\n1e-9 ! kref\n", {"m_crit": "0.64", "kref": "1e-9"}),
        ('{"mu": -0.5, "list": [1, 2], "deep": {"mu": 2.0}}', {"mu": "-0.5", "mu_2": "2.0"}),
        ("<soil><phi unit='deg'>38.5</phi></soil>", {"phi": "38.5"}),
        (
            "nu   0.01;\nwell.rate: 7.\npi = 3.14\n",
            {"nu": "0.01", "well_rate": "7.", "p_pi": "3.14"},
        ),
        ("# old = 1.0\nxs = 1.0 2.0\nday = 2024-03-01\nv = 1.2.3\nat = 10:30\n", {}),
        ("a = 1.0 # {{ b }} {% c %} {## {{{ caf\udce9\n", {"a": "1.0"}),
    ],
)
def test_named_numbers_are_found_and_the_template_gives_back_the_file(text, found):
    settings = find_settings({"input": text})
    assert {setting.name: setting.text for setting in settings} == found
    template = Template(as_template(text, settings), "input")
    assert template.names == set(found)
    assert template.render(found) == text
