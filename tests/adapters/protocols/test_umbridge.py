"""Calibrum as a client of the reference server, and as a server for the reference client."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import requests
import umbridge
from numpy.testing import assert_allclose

from calibrum import InputError, Study

UNIT = {"prior": "uniform", "low": 0, "high": 1}
PARAMETERS = dict.fromkeys("zyx", UNIT)


@contextmanager
def serving(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture(scope="module")
def urls():
    command = sys.executable, Path(__file__).with_name("umbridge_server.py")
    with serving(*command) as first, serving(*command) as second:
        yield [first, second]


@pytest.fixture
def closed():
    """The address of a port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def run(tmp_path):
    def run(url, parameters=PARAMETERS, **options):
        model = {"kind": "umbridge", "url": url, "outputs": ["pair", "server"], **options}
        study = Study(parameters=parameters, model=model, design={"kind": "lhs", "runs": 6})
        return study.run(tmp_path / "out", progress=False, workers=3).runs

    return run


def test_runs_are_shared_between_the_servers_that_are_up(run, urls, closed):
    runs = run([closed, *urls], config={"above": 0, "then": 0.2})
    z, y, x = (runs["parameters"][name] for name in "zyx")
    assert runs["outputs"]["pair"].tolist() == np.column_stack([z * y, y + x]).tolist()
    assert len(set(runs["outputs"]["server"])) == 2


@pytest.mark.parametrize(
    ("then", "status", "reason"),
    [
        ("raise", "failed", "status 500"),
        ("infinity", "failed", "finite"),
        (4, "timed out", "2.0 s"),
    ],
)
def test_a_bad_run_takes_no_other_with_it(run, urls, then, status, reason):
    runs = run(urls[0], config={"above": 5 / 6, "then": then}, timeout=2)
    bad = runs["parameters"]["z"] > 5 / 6
    assert list(runs["status"]) == [status if is_bad else "ok" for is_bad in bad]
    assert reason in runs["reason"][bad.argmax()]


def test_a_mismatch_or_a_missing_server_is_bad_input(run, urls, closed):
    with pytest.raises(InputError, match="did you mean 'forward'"):
        run(urls, name="foward")
    with pytest.raises(InputError, match=r"sizes \[1, 2\], but .* 1 numbers"):
        run(urls, parameters={"a": UNIT})
    with pytest.raises(InputError, match=r"sizes \[2, 1\]; name each"):
        run(urls, outputs=["y"])
    with pytest.raises(InputError, match="no UM-Bridge server answers"):
        run(closed)


def test_a_surrogate_is_served_to_the_reference_client(tmp_path):
    Study(
        parameters={"b": UNIT, "a": UNIT},
        model=lambda a, b: {"u": [a * b, a - b], "v": a**2},
        design={"kind": "lhs", "runs": 30},
        surrogate={"kind": "pce", "degree": 2},
    ).run(tmp_path / "out", progress=False, workers=0)
    with serving("calibrum", "serve", tmp_path / "out", "--port", "0") as url:
        assert url.startswith("http://127.0.0.1:")
        model = umbridge.HTTPModel(url, "forward")
        assert (model.get_input_sizes(), model.get_output_sizes()) == ([2], [2, 1])
        assert not model.supports_gradient()
        assert_allclose(np.concatenate(model([[0.25, 0.5]])), [0.125, 0.25, 0.25], atol=1e-9)
        for point, message in [([1], "expected one vector: b, a"), ([0.5, 7], "outside")]:
            with pytest.raises(Exception, match=f"InvalidInput.*{message}"):
                model([point])
        assert requests.post(f"{url}/Evaluate", data="{").status_code == 400
        assert requests.get(f"{url}/Info", headers={"Host": "site.invalid"}).status_code == 403
