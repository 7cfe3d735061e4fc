"""results.h5 in other programs, and its tables as CSV."""

import errno
import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import calibrum
from calibrum import hdf5

pytestmark = pytest.mark.usefixtures("reports_are_written")

UNIT = {"prior": "uniform", "low": 0, "high": 1}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["calibrated", "wide"])
def test_arviz_opens_it_and_agrees(request, name):
    import arviz

    result = request.getfixturevalue(name)
    data = arviz.from_netcdf(result.path)
    theirs, ours = arviz.summary(data, round_to="none"), result.summary()["posterior"]
    assert set(theirs.index) == set(ours)
    for parameter, row in ours.items():
        assert theirs["mean"][parameter] == pytest.approx(row["mean"])
        assert theirs["ess_bulk"][parameter] == pytest.approx(row["ess"], rel=0.05)
    assert set(data["prior"].data_vars) == set(result.posterior)


def test_xarray_opens_every_group(calibrated, propagated, imperfect):
    for result in (calibrated, propagated, imperfect):
        with xr.open_datatree(result.path, engine="h5netcdf") as tree:
            assert json.loads(tree.load().attrs["summary"]) == result.summary()
    with xr.open_datatree(propagated.path, engine="h5netcdf") as tree:
        a, b, total = (tree[f"runs/{p}"] for p in ("parameters/a", "parameters/b", "outputs/sum"))
        assert total.dims == ("run",) and np.allclose(total, a + 2 * b)


def test_no_name_clashes_with_the_layout(finish):
    names = ["run", ".", "a/b", "50%", "axis_of_3", "NAME"]
    result = finish(
        parameters={"axis_of_3": UNIT, "size_3": UNIT},
        model=lambda **p: {name: np.full(3, p["size_3"] + i) for i, name in enumerate(names)},
        design={"kind": "sobol", "runs": 3},
        analyses=[{"kind": "moments"}],
    )
    assert list(result.runs["outputs"]) == list(result.read("analyses/moments")) == names
    assert np.allclose(result.runs["outputs"]["."][:, 0], result.runs["parameters"]["size_3"] + 1)
    assert np.array_equal(result.read("runs/outputs/run"), result.runs["outputs"]["run"])
    with xr.open_datatree(result.path, engine="h5netcdf") as tree:
        assert len(tree["runs/outputs"].data_vars) == len(names)


def test_thousands_of_arrays_can_share_a_dimension(tmp_path):
    with h5py.File(tmp_path / "many.h5", "w", track_order=True) as file:
        hdf5.write_tree(file, {f"y{i}": np.full(2, i) for i in range(4200)})
        assert file["y4199"].dims[0][0] == file["y0"].dims[0][0] == file["axis_of_2"]
    with h5py.File(tmp_path / "some.h5", "w", track_order=True) as file:
        hdf5.write_tree(file, {f"y{i}": np.full(2, i) for i in range(205)})
    with xr.open_dataset(tmp_path / "some.h5", engine="h5netcdf") as found:
        assert found["y204"].dims == ("axis_of_2",)


def test_a_full_disk_keeps_the_old_file_and_says_so(tmp_path):
    path = tmp_path / "results.h5"
    path.write_text("old")
    with pytest.raises(calibrum.CalibrumError, match="no space"), hdf5.replacing(path) as partial:
        partial.write_text("half")
        raise OSError(errno.ENOSPC, "file write failed")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_the_command_exports_every_digit(calibrated, cli, tmp_path, awkward):
    assert cli("csv", calibrated.path.parent, "--to", tmp_path / "new").returncode == 0
    runs, draws = (
        pd.read_csv(tmp_path / "new" / name, float_precision="round_trip")
        for name in ("runs.csv", "draws.csv")
    )
    stored = calibrated.runs
    assert np.array_equal(runs["rate"], stored["parameters"]["rate"])
    assert np.array_equal(runs[f"{awkward}@4"], stored["outputs"][awkward][:, -1], equal_nan=True)
    assert (runs["half_life"].isna() == (runs["status"] == "failed")).all()
    by_chain = draws.pivot(index="chain", columns="draw", values="start")
    assert np.array_equal(by_chain, calibrated.posterior["start"])


def test_csv_of_vectors_chosen_outputs_and_uneven_runs(wide, propagated, finish, tmp_path):
    (draws,) = wide.to_csv(tmp_path)
    assert np.allclose(pd.read_csv(draws)["k[47]"], wide.posterior["k"][..., 47].ravel())
    (runs,) = propagated.to_csv(tmp_path, outputs=["sum"])
    assert list(pd.read_csv(runs)) == ["run", "a", "b", "status", "reason", "seconds", "sum"]
    with pytest.raises(calibrum.InputError, match="did you mean 'sum'"):
        propagated.to_csv(tmp_path, outputs=["summ"])

    def uneven(a):
        times = np.linspace(0, a, 2 + (a > 0.5))
        return {"y": calibrum.Series(2 * times, times), "a": -a}

    result = finish(parameters={"a": UNIT}, model=uneven, design={"kind": "sobol", "runs": 4})
    table = pd.read_csv(result.to_csv()[0])
    assert np.allclose(table["y[1]"], 2 * table["y along[1]"]) and table["y[2]"].count() == 2
    assert np.array_equal(table["a (output)"], -table["a"])
    assert len(calibrum.plots.outputs(result, "y").axes[0].lines) == 4


def test_text_stays_text_in_a_spreadsheet(finish):
    def forward(a):
        if a > 0.75:
            raise calibrum.RunFailed("=1+1")
        return {"@SUM(1)": -a, "-φ": a}

    result = finish(parameters={"a": UNIT}, model=forward, design={"kind": "sobol", "runs": 4})
    (path,) = result.to_csv()
    table = pd.read_csv(path)
    assert list(table)[-2:] == ["'@SUM(1)", "'-φ"] and table["'@SUM(1)"].max() < 0
    assert list(table["reason"].dropna()) == ["'=1+1"]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_later_format_and_a_foreign_file_are_refused(tmp_path):
    path = tmp_path / "results.h5"
    for attributes, message in [
        ({"format": "calibrum", "format_version": 2}, "upgrade Calibrum"),
        ({}, "not written by Calibrum"),
    ]:
        with hdf5.replacing(path) as partial, h5py.File(partial, "w") as file:
            file.attrs.update(attributes)
        with pytest.raises(calibrum.InputError, match=message):
            calibrum.load(path)
