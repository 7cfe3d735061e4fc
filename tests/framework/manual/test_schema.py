"""The JSON Schema and the reference page, both made from the plugins' options."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from calibrum import InputError, Registry, Study
from calibrum.hookspecs import ROLES
from calibrum.manual import catalogue
from calibrum.manual.reference import reference
from calibrum.manual.schema import study_schema
from calibrum.scaffold.package import Package

ROOT = Path(__file__).parents[3]
STUDY = """
seed = 1
analyses = ["moments", { kind = "exceedance", thresholds = 2 }]
design = { kind = "sobol", runs = 8 }
surrogate = { kind = "pce", reducer = "eof" }
calibration = { budget = 50, sampler = { kind = "auto", ess = 500 } }
campaign = { walltime = "01:00:00", keep_size = "5 GB" }
dependence.correlations = [["a", "b", 0.5]]
[parameters]
a = { prior = "uniform", low = 0, high = 1 }
b = { prior = "scipy", distribution = "gamma", a = 2 }
c = 3
[model]
kind = "command"
command = ["echo", "{{ a + b + c }}"]
outputs = { y = "y.txt", z = { file = "z.npy", index = 0 }, w = { file = "log", pattern = "(.*)" } }
[observations.y]
value = [1, 2]
noise = { sigma = 0.1 }
"""


@pytest.fixture(scope="module")
def validator():
    schema = study_schema(Registry())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_shorthands_and_implied_kinds_are_accepted(validator):
    Study(**tomllib.loads(STUDY))
    validator.validate(tomllib.loads(STUDY))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("seed", "sead"),
        ("seed = 1", "seed = -1"),
        ('"moments"', '"exceedance"'),
        ('kind = "sobol", ', ""),
        ("runs = 8", 'runs = "many"'),
        (", runs = 8", ""),
        ('"eof"', '"oef"'),
        ("ess =", "size ="),
        ("budget = 50", "budget = 50, order = 3"),
        ('"b", 0.5', '"b", 1.5'),
        ("high = 1", "mean = 1"),
        ("sigma = 0.1", "sigma = -0.1"),
        ("sigma = 0.1", "sigma = 0.1, dof = 3"),
        ('kind = "command"', 'kind = "python"'),
    ],
)
def test_schema_and_calibrum_refuse_the_same_slip(validator, right, wrong):
    tables = tomllib.loads(STUDY.replace(right, wrong))
    assert not validator.is_valid(tables)
    with pytest.raises(InputError):
        Study(**tables)


def test_every_study_in_the_examples_and_docs_is_accepted(validator):
    texts = {path: path.read_text() for path in ROOT.glob("examples/*/*.toml")}
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        blocks = re.findall(r"```toml\n(# study\.toml.*?)```", page.read_text(), re.DOTALL)
        texts |= {page / str(number): block for number, block in enumerate(blocks)}
    studies = {path: tomllib.loads(text) for path, text in texts.items()}
    studies = {
        path: tables
        for path, tables in studies.items()
        if "extension_package" not in path.parts and "plugins" not in tables
    }
    assert len(studies) > 10
    assert [path for path, tables in studies.items() if not validator.is_valid(tables)] == []


def test_the_command_includes_the_plugins_of_a_local_file(cli, validator):
    study = tomllib.loads(Package("faulty", "prior").files()["study.toml"])
    done = cli("schema", "--file", Path(__file__).parents[2] / "support/wrong_plugins.py")
    Draft202012Validator(json.loads(done.stdout)).validate(study)
    assert not validator.is_valid(study)


def test_the_reference_page_is_up_to_date():
    page = (ROOT / "docs/reference.md").read_text()
    assert page == reference(Registry()) + "\n", "calibrum plugins --markdown > docs/reference.md"


def test_the_catalogue_gives_every_kind_with_its_options():
    tree = json.loads(json.dumps(catalogue.as_tree(Registry())))
    assert list(tree) == list(ROLES.values())
    assert [p["error"] for kind in tree.values() for p in kind.values() if "error" in p] == []
    assert tree["samplers"]["auto"]["package"] == "calibrum"
    budget = tree["calibrations"]["adaptive"]["options"]["budget"]
    assert (budget["type"], budget["required"]) == ("integer", True)
