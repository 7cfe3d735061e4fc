"""Each reader on files that the format's own library wrote, whole and damaged."""

import json
import struct

import h5py
import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import FortranFile

from calibrum import InputError, Reader, RunFailed
from calibrum.loading.options import Origin, validate

TIME = np.array([0.0, 1, 3])
HEAD = np.array([[1.0, 2], [3, 4], [5, 6.5]])


@pytest.fixture
def read(tmp_path):
    def read(file, content=None, **options):
        if content is not None:
            (tmp_path / file).write_text(content)
        return validate(Reader, {"file": file, **options}, Origin()).read(tmp_path)

    return read


def test_text(read):
    series = read("out.txt", " 0 1.0D+03 7\n 1 1.0-100 8\n", value=1, along=0)
    assert_array_equal([series.values, series.along], [[1e3, 1e-100], [0, 1]])
    assert read("out.txt", along=0).values.shape == (2, 2)
    assert read("out.txt", value=2, along=[0, 1]).along.tolist() == [[0, 1e3], [1, 1e-100]]
    assert read("out.txt", value=-1, row=-1).values.tolist() == 8
    assert read("one.txt", "3.5").values.tolist() == 3.5
    assert read("row.csv", "time,NW,SE\n1,2,3\n", value=["se", "nw"]).values.tolist() == [3, 2]
    assert read("sum.txt", "in 1\nout 2\ntotal 3\n", value=1).values.tolist() == [1, 2, 3]
    assert read("ints.csv", "0,1\n1,4\n2,9\n", value=1).values.tolist() == [1, 4, 9]


ROWS = " 0.0  0.1000E-01\n" * 5


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "wrote no out.txt"),
        ("", "out.txt is empty"),
        ("# t h\n", "out.txt has no rows"),
        ("0 1\n1 -nan\n", "out.txt, line 2, column 1: found '-nan'"),
        ("0 NaN\n1 NaN\n", "line 1, column 1: found 'NaN'"),
        ("0 1\n1 Infinity\n", "line 2.*'Infinity'"),
        ("0 1\n1 *******\n", r"out.txt, line 2.*'\*\*\*"),
        (ROWS + " 1.0\n", "line 6.*cut short"),
        (ROWS + " 1.0  0.1000E-0", "cut short"),
        (ROWS + " 1.0  0.10", "cut short"),
        ("0 1\n0.7 2\n", "ends at 0.7, and does not reach 1"),
    ],
)
def test_a_bad_text_output_fails_the_run(read, content, reason):
    with pytest.raises(RunFailed, match=reason):
        read("out.txt", content, value=1, along=0, reaches=1)


def test_a_glob_stacks_files_in_natural_order(read, tmp_path):
    for number in (10, 2, 1):
        (tmp_path / f"gauge{number}.txt").write_text(f"0 0\n{number + 2} {number * (number + 2)}\n")
    series = read("gauge*.txt", value=1, along=0, at={"start": 0, "stop": 2, "count": 3})
    assert_allclose(series.values, np.outer([1, 2, 10], series.along))
    assert read("gauge*.txt", value=0, row=-1).values.tolist() == [3, 4, 12]
    assert read("gauge2*", value=1).values.shape == (1, 2)
    with pytest.raises(RunFailed, match=r"gauge2.txt and gauge1.txt differ.*`at"):
        read("gauge*.txt", value=1, along=0)
    with pytest.raises(RunFailed, match=r"gauge1.txt: the output covers 0 to 3"):
        read("gauge*.txt", value=1, along=0, at=[1, 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"file": "../out.txt"}, "outside the run's folder"),
        ({"file": "a", "at": [1]}, "give `along`"),
        ({"file": "a", "pattern": r"h=(\S+)", "reaches": 1}, "give `along`"),
        ({"file": "a.npy", "index": "1;2"}, "expected whole numbers"),
        ({"file": "a", "pattern": "x=("}, "not a regular expression"),
        ({"file": "a", "pattern": "x"}, "in brackets"),
        ({"file": "a", "dtype": "real*8"}, "expected a real type"),
        ({"file": "a", "dtype": "f8", "repeat": True}, "needs the `shape`"),
    ],
)
def test_bad_options_are_refused_before_any_run(options, message):
    with pytest.raises(InputError, match=message):
        validate(Reader, options, Origin())


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["time"], file["head"] = TIME, HEAD


def write_netcdf(path, engine, head=HEAD):
    packed = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 1.0, "_FillValue": -99}
    data = xarray.Dataset({"head": (("time", "well"), head)}, {"time": TIME})
    data.to_netcdf(path, engine=engine, encoding={"head": packed})


WRITERS = {
    "out.npz": lambda path: np.savez(path, time=TIME, head=HEAD),
    "out.h5": write_hdf5,
    "out.nc": lambda path: write_netcdf(path, "h5netcdf"),
    "classic.nc": lambda path: write_netcdf(path, "scipy"),
    "out.json": lambda path: path.write_text(json.dumps({"time": [*TIME], "head": HEAD.tolist()})),
}


@pytest.mark.parametrize("file", WRITERS)
def test_named_arrays(read, tmp_path, file):
    WRITERS[file](path := tmp_path / file)
    series = read(file, value="Head", along="time")
    assert_array_equal(series.values, HEAD.T)
    assert_array_equal(series.along, TIME)
    assert read(file, value="head", index=":, -1", along="time", at=[2]).values == [5.25]
    assert read(file, value="head", index="-1, 0").values.tolist() == 5
    with pytest.raises(RunFailed, match="did you mean 'head'"):
        read(file, value="heads")
    with pytest.raises(RunFailed, match=file):
        read(file, value="head", index=9)
    whole = path.read_bytes()
    for length in range(1, len(whole) - 30, len(whole) // 25):
        path.write_bytes(whole[:length])
        with pytest.raises(RunFailed, match=file):
            read(file, value="head", along="time")


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_a_netcdf_fill_value_is_no_number(read, tmp_path, engine):
    write_netcdf(tmp_path / "out.nc", engine, np.where(HEAD == 4, np.nan, HEAD))
    assert read("out.nc", value="head", index=":, 0").values.tolist() == [1, 3, 5]
    with pytest.raises(RunFailed, match="1 of its 6 values are not finite"):
        read("out.nc", value="head")


def test_npy(read, tmp_path):
    np.save(tmp_path / "a.npy", HEAD)
    assert_array_equal(read("a.npy").values, HEAD)
    assert read("a.npy", value=1, along=0, at=[2]).values == [3]
    for refused in (HEAD * 1j, np.array([{}], dtype=object)):
        np.save(tmp_path / "a.npy", refused)
        with pytest.raises(RunFailed, match=r"a\.npy"):
            read("a.npy")


def test_coordinates_that_fit_two_axes_need_an_axis(read, tmp_path):
    np.savez(tmp_path / "a.npz", x=[0, 1], u=HEAD[:2])
    with pytest.raises(RunFailed, match="say which with `axis`"):
        read("a.npz", value="u", along="x")
    assert_array_equal(read("a.npz", value="u", along="x", axis=0).values, HEAD[:2].T)


def test_json_paths(read):
    text = '{"run": {"steps": [{"t": 0, "h": 1}, {"t": 2, "h": 5}], "bad": [1, null]}, "a.b": 7}'
    assert read("a.json", text, value="run.steps.h", along="run.steps.t", at=[1]).values == [3]
    assert read("a.json", value="run.steps.-1.h").values.tolist() == 5
    assert read("a.json", value="a.b").values.tolist() == 7
    with pytest.raises(RunFailed, match="not finite"):
        read("a.json", value="run.bad")


def test_binary(read, tmp_path):
    path = tmp_path / "u.bin"
    with FortranFile(path, "w") as file:
        for step in (1, 2):
            file.write_record((step * HEAD).T.astype("f4"))
    records = {"dtype": "f4", "offset": 4, "trailer": 4, "shape": [3, 2], "order": "F"}
    assert_array_equal(read("u.bin", **records, repeat=True).values, [HEAD, 2 * HEAD])
    assert_array_equal(read("u.bin", **records, repeat=True, index="-1, 0").values, [2, 4])
    with pytest.raises(RunFailed, match="has 64 bytes"):
        read("u.bin", **records)
    path.write_bytes(b"HDR" + struct.pack(">3d", 1, 2, 4))
    along = {"start": 0, "stop": 1, "count": 3}
    assert read("u.bin", dtype=">f8", offset=3, along=along, at=[0.75]).values == [3]
    with pytest.raises(RunFailed, match="has 27 bytes"):
        read("u.bin", dtype=">f8")


def test_regex(read):
    log = "t= 1 misfit = 2.5D+00\nwarning\nt= 2 misfit = 1.0-100\nu:\n 1 2\n 3\nend\nq = ****\n"
    assert read("log", log, pattern=r"misfit = (\S+)").values.tolist() == 1e-100
    assert read("log", pattern=r"misfit = (\S+)", match="all").values.tolist() == [2.5, 1e-100]
    assert read("log", pattern=r"^t= (?P<along>\S+) misfit = (\S+)").along.tolist() == [1, 2]
    assert read("log", pattern=r"(?s)^u:(.*?)^end").values.tolist() == [1, 2, 3]
    with pytest.raises(RunFailed, match=r"log, line 8: '\*\*\*\*' is not a number"):
        read("log", pattern=r"q = (\S+)")
    with pytest.raises(RunFailed, match="nothing in log matches"):
        read("log", pattern=r"flux = (\S+)")
