"""Devito in long-lived workers, on the basin of the examples."""

import importlib.util
import runpy

import numpy as np
import pytest

import calibrum
from calibrum import InputError, RunContext

pytestmark = pytest.mark.needs("devito")
NOMINAL = {"top1": 130, "bottom1": 475, "top2": 581, "bottom2": 800, "q_s": 12.5, "shift": 0}


@pytest.fixture(autouse=True)
def installed():
    if not importlib.util.find_spec("devito"):
        pytest.skip("Devito is not installed")


@pytest.fixture
def basin(examples):
    file = examples / "basin/shear_waves.py"
    return {"setup": f"{file}:build", "function": f"{file}:shake"}


def test_a_run_does_not_depend_on_the_runs_before(basin, tmp_path):
    model = calibrum.create("model", "devito", **basin)
    context = RunContext(str(tmp_path), None, model.setup())
    first, unstable, again = (
        model.run(NOMINAL | {"bedrock": bedrock}, context)["peak"].values
        for bedrock in (2100, 4000, 2100)
    )
    assert np.isnan(unstable).all()
    assert np.array_equal(first, again)


def test_initial_conditions_and_constants_return_too(tmp_path):
    from devito import Constant, Eq, Grid, Operator, TimeFunction

    def build():
        u, rate = TimeFunction(name="u", grid=Grid((3,))), Constant(name="rate", value=2.0)
        u.data[0] = 1
        return {"u": u, "rate": rate, "step": Operator(Eq(u.forward, rate * u))}

    def grow(state, factor):
        state["rate"].data *= factor
        state["step"].apply(time_M=1)
        return {"u": float(state["u"].data[0, 0])}

    model = calibrum.create("model", "devito", setup=build, function=grow)
    context = RunContext(str(tmp_path), None, model.setup())
    assert [model.run({"factor": 3}, context)["u"] for _ in range(2)] == [36, 36]
    with pytest.raises(InputError, match="expected a Devito Operator"):
        calibrum.create("model", "devito", setup=dict, function=grow).setup()


def test_an_unstable_run_fails_with_its_reason(run_once, basin):
    run = run_once("devito", NOMINAL | {"bedrock": 4000.0}, **basin)
    assert run.status == "failed"
    assert "finite" in run.reason


def test_a_campaign_under_mpiexec_agrees_with_columns_if_the_basin_is_flat(example, examples):
    text = (examples / "basin/study_devito.toml").read_text()
    changes = {text[text.index("runs = ") :]: "runs = 4", "(x / 1000) ** 2": "0 * x"}
    runs = example("basin/study_devito.toml", changes, ranks=2).runs
    peak_velocity = runpy.run_path(examples / "basin/columns.py")["peak_velocity"]
    for row, peak in enumerate(runs["outputs"]["peak"]):
        columns = peak_velocity(**{name: drawn[row] for name, drawn in runs["parameters"].items()})
        # The columns have ten sublayers, not a gradient, and the same Q at every frequency.
        assert peak == pytest.approx(columns[19], rel=0.04)
