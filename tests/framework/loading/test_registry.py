"""How plugins are found, and what a faulty package or local file does to the rest."""

import json
import subprocess
import sys

import pytest

import calibrum
from calibrum import InputError, Registry, Study
from calibrum.manual import catalogue
from calibrum.scaffold.plugins.surrogate import Quadratic

HOOK = """
import calibrum
@calibrum.hookimpl
def calibrum_designs():
    return {}
"""
CENTRE = '''
import calibrum
class Centre(calibrum.Design):
    """The prior's quartiles."""
    def points(self, prior, rng):
        return prior.quantiles([0.25, 0.5, 0.75])
'''
LOCAL_MODEL = '''
import os, calibrum, factor
class Scaled(calibrum.Model):
    """A multiple of x."""
    def run(self, values, context):
        return {"y": factor.FACTOR * values["x"], "process": os.getpid()}
@calibrum.hookimpl
def calibrum_models():
    return {"scaled": Scaled}
@calibrum.hookimpl
def calibrum_stage_finished(stage):
    with open(__file__ + ".heard", "a") as file:
        print(stage, os.getpid(), file=file)
'''
STUDY = """
plugins = ["mine.py"]
parameters.x = { prior = "uniform", low = 0, high = 1 }
model.kind = "scaled"
design = { kind = "sobol", runs = 4 }
"""


def offering(returned):
    return HOOK.format(returned)


def study(**tables):
    parameters = {"x": {"prior": "uniform", "low": 0, "high": 1}}
    tables = {"design": {"kind": "lhs", "runs": 3}} | tables
    return Study(parameters=parameters, model=lambda x: {"y": x}, **tables)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_library", "ModuleNotFoundError: No module named 'absent_library'"),
        ("raise SystemExit(1)", "SystemExit"),
        ("def broken(:", "SyntaxError"),
        (offering("1 / 0"), "ZeroDivisionError"),
        (offering("['a']"), "must return {name: class"),
        (offering("{'a': 'a.b.C'}"), "must return {name: class"),
        (offering("{}").replace("designs", "desings"), "did you mean 'calibrum_designs'"),
        (offering("{}").replace("designs()", "designs(extra)"), "extra"),
        (offering("{}").replace("@calibrum.hookimpl", ""), "put @calibrum.hookimpl above"),
        ("", "offers nothing"),
        (
            "CALIBRUM_API = 2" + offering("{}"),
            "written for plugin API 2, and this Calibrum has API 1",
        ),
    ],
)
def test_a_faulty_package_is_left_out_and_a_faulty_file_is_refused(
    installed, tmp_path, source, cause
):
    installed("acme", __init__=source)
    with pytest.warns(UserWarning, match="left out the plugins of acme"):
        registry = Registry()
    assert cause in registry.broken["acme"]
    assert registry.find("design", "sobol").role == "design"
    with pytest.raises(InputError, match=r"no design 'special'.*acme is broken"):
        registry.find("design", "special")
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=r"mine\.py") as refusal:
        Registry([tmp_path / "mine.py"])
    assert cause in str(refusal.value)


def test_the_command_names_a_broken_package_and_lists_the_others(installed, cli):
    installed("acme", __init__="import absent_library")
    installed("other", __init__=offering("{'centre': 'other.code:Centre'}"))
    done = cli("plugins")
    assert done.returncode == 0
    assert done.stderr.count("left out the plugins of acme") == 1
    assert "other 2.5: centre" in done.stdout
    assert "sobol" in done.stdout


def test_two_plugins_with_one_name_are_an_error(installed, tmp_path):
    (tmp_path / "mine.py").write_text(offering("{'lhs': 'a:B'}"))
    with pytest.raises(InputError, match=r"both calibrum and mine\.py offer a design named 'lhs'"):
        Registry([tmp_path / "mine.py"])
    for name in ("acme", "other"):
        installed(name, __init__=offering("{'centre': 'a:B'}"))
    with pytest.raises(InputError, match="both other and acme offer a design named 'centre'"):
        Registry()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent_library", "cannot be loaded: ModuleNotFoundError"),
        ("class Centre: pass", "does not derive from Calibrum's design contract"),
        (CENTRE.replace("points", "pionts"), "lacks points"),
    ],
)
def test_a_faulty_class_matters_only_when_it_is_used(installed, code, cause):
    installed("acme", __init__=offering("{'centre': 'acme.code:Centre'}"), code=code)
    assert study().run(progress=False, workers=0).verdict == "exact"
    with pytest.raises(InputError, match=f"the design 'centre' from acme {cause}"):
        study(design="centre")
    designs = catalogue.as_tree(Registry(), "centre")["designs"]
    assert cause in designs["centre"]["error"]


def test_listing_and_help_import_no_plugin_and_no_heavy_library():
    script = """
import sys
from calibrum.cli import app
app(["plugins"], standalone_mode=False), app(["--help"], standalone_mode=False)
print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    modules = output.splitlines()[-1].split()
    assert "calibrum_plugins.samplers" in modules
    assert not {
        "numpy",
        "jinja2",
        "calibrum.loading.options",
        "calibrum_plugins.samplers.auto",
    } & set(modules)


def test_results_record_a_class_that_its_package_exports_again(installed):
    source = offering("{'centre': 'acme.api:Centre'}")
    installed("acme", __init__=source, api="from acme.code import Centre", code=CENTRE)
    plugins = study(design="centre").run(progress=False, workers=0).summary()["plugins"]
    assert plugins["design centre"] == "acme 2.5"
    assert plugins["prior uniform"].startswith("calibrum ")


def test_events_reach_every_listener_although_one_fails(installed):
    listener = """
        import calibrum
        heard = []
        @calibrum.hookimpl
        def calibrum_run_finished(record):
            heard.append(record.outputs()["y"].values == record.values["x"])
        @calibrum.hookimpl
        def calibrum_stage_finished(stage, summary):
            heard.append((stage, summary["design"]["runs"]))
    """
    installed("first", __init__=listener)
    installed("acme", __init__=listener.replace("heard = []", "heard = None"))
    installed("last", __init__=listener)
    with pytest.warns(UserWarning, match="hook of acme failed: AttributeError"):
        assert study().run(progress=False, workers=0).verdict == "exact"
    for name in ("first", "last"):
        assert sys.modules[name].heard == [True, True, True, ("propagation", 3)]


def write_local_study(folder, factor):
    folder.mkdir(exist_ok=True)
    files = {"mine.py": LOCAL_MODEL, "factor.py": f"FACTOR = {factor}", "study.toml": STUDY}
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / "study.toml"


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_local_model_runs_in_workers_and_events_stay_on_the_coordinator(cli, tmp_path, ranks):
    done = cli("run", write_local_study(tmp_path, 3), "--json", "--workers", 1, ranks=ranks)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["plugins"]["model scaled"].startswith("mine.py local-")
    runs = calibrum.load(tmp_path / "study.out").runs
    assert (runs["outputs"]["y"] == 3 * runs["parameters"]["x"]).all()
    stage, coordinator = (tmp_path / "mine.py.heard").read_text().split()
    assert stage == "propagation"
    assert int(coordinator) not in runs["outputs"]["process"]


def test_one_process_sees_each_studys_own_helper_as_it_now_is(tmp_path):
    versions = set()
    for folder, factor in [("a", 2), ("b", 3), ("a", 2), ("a", 4)]:
        study = Study.from_file(write_local_study(tmp_path / folder, factor))
        result = study.run(progress=False, workers=0)
        assert (result.runs["outputs"]["y"] == factor * result.runs["parameters"]["x"]).all()
        versions.add(result.summary()["plugins"]["model scaled"])
    assert len(versions) == 3


def test_the_command_shows_a_local_plugins_options(cli, tmp_path):
    write_local_study(tmp_path, 1)
    done = cli("plugins", "scaled", "--file", "mine.py", "--file", "./mine.py", cwd=tmp_path)
    assert "A multiple of x." in done.stdout
    assert "ranks (integer; default 1)" in done.stdout
    with pytest.raises(InputError, match="did you mean 'uniform'"):
        catalogue.manual(Registry(), "unifrom")


def test_an_object_needs_no_hook_and_its_surrogate_is_loaded_again():
    class Line(Quadratic):
        pass

    result = study(design={"kind": "lhs", "runs": 8}, surrogate=Line()).run(
        progress=False, workers=0
    )
    assert type(result.surrogate.surrogate) is Line
    assert result.surrogate.predict([[0.3]]).item() == pytest.approx(0.3, abs=1e-6)


def test_an_unknown_name_says_where_plugins_come_from():
    with pytest.raises(InputError, match=r"one of: .*sobol.* listed in `plugins`"):
        study(design="xyz")


def test_a_saved_name_imports_nothing(installed):
    installed("acme", __init__=offering("{}"), unused=CENTRE)
    with pytest.raises(InputError, match="define or import that class first"):
        study(design="acme.unused:Centre")
    assert "acme.unused" not in sys.modules


def test_a_package_can_offer_a_default_but_not_a_second_one(installed):
    source = """
        import calibrum
        @calibrum.hookimpl
        def calibrum_default(role, given):
            if role == "prior" and isinstance(given, list | float):
                return {"prior": "uniform", "low": 0, "high": 7}
    """
    installed("acme", __init__=source)
    assert calibrum.Prior({"x": [0, 7]}).quantiles([1]).item() == 7
    with pytest.raises(InputError, match=r"both \w+ and \w+ offer the default prior"):
        calibrum.Prior({"x": 2.5})
