import contextlib
import os
import signal
import threading
import time
from concurrent import futures

import numpy as np
import pytest

import calibrum
from bench import answers
from calibrum import InputError, Series
from calibrum.journal.identity import Identity


def python(function, **options):
    return calibrum.create("model", "python", function=function, **options)


def fingerprint(function, **options):
    return Identity(python(function, **options)).solver


def from_source(source, **names):
    exec(source, names := {"__name__": "__main__", "np": np, **names})
    return names["f"]


def test_any_change_in_a_function_or_in_what_it_uses_changes_its_identity():
    source = """
class Soil:
    floor = 1
    def __init__(self, k): self.k = k
    def flow(self, x): return self.k * x
def helper(x): return x + 2
def make(c): return lambda x, d=3: {"y": helper(x) * c * d * GRID * soil.flow(x) * np.sin(x)}
GRID, soil, f = np.arange(4000), Soil(5), make(6)
"""
    edits = ["= 1", "+ 2", "=3", "4000", "(5)", "(6)", "k * x", "np.sin"]
    replacements = ["= 0", "+ 0", "=0", "4001", "(0)", "(0)", "k + x", "np.cos"]
    variants = [source.replace(*pair) for pair in zip(edits, replacements, strict=True)]
    found = {fingerprint(from_source(text)) for text in [source, *variants]}
    assert len(found) == len(edits) + 1
    assert fingerprint(from_source(f"\n\nbudget = 5\n{source}")) == fingerprint(from_source(source))
    assert len({fingerprint(from_source(text), version="1") for text in variants}) == 1


def test_a_closure_runs_on_workers_and_its_value_counts(bench):
    def scaled(factor):
        return python(lambda x: {"y": factor * x, "pid": os.getpid()})

    first = bench.run([1, 2], scaled(2))
    assert answers(bench.run([1, 2], scaled(3))) == [3, 6]
    assert answers(bench.run([1, 2], scaled(2)), "pid") == answers(first, "pid")
    assert os.getpid() not in answers(first, "pid")


@pytest.mark.parametrize("workers", [0, 1])
def test_a_neighbouring_file_counts_and_is_loaded_afresh(bench, workers):
    file = bench.write("model.py", "def f(x):\n    from soil import K\n    return {'y': K * x}\n")
    for factor in (2, 3):
        bench.write("soil.py", f"K = {factor}")
        assert answers(bench.run([1], python(f"{file}:f"), workers=workers)) == [factor]


def test_every_file_of_a_models_installed_package_counts(bench, monkeypatch):
    bench.write("site-packages/aquifer/__init__.py", "")
    bench.write("site-packages/aquifer/model.py", "def f(x): ...")
    monkeypatch.syspath_prepend(bench.folder / "site-packages")
    found = []
    for text in ("K = 1", "K = 2", "K = 1"):
        bench.write("site-packages/aquifer/physics/soil.py", text)
        found.append(fingerprint("aquifer.model:f"))
    assert found[0] == found[2] != found[1]


def test_a_listed_data_file_counts(bench):
    before = fingerprint(abs, files=[bench.write("grid", "1")])
    assert fingerprint(abs, files=[bench.write("grid", "2")]) != before


def test_errors_crashes_and_hangs_cost_only_their_own_runs(bench):
    def f(x):
        if x == 300:
            raise ValueError("negative depth")
        if x == 301:
            os.kill(os.getpid(), signal.SIGSEGV)
        if x == 302:
            os._exit(7)
        time.sleep(500 * (x == 303))
        return {304: {"y": np.nan}, 305: 1.0, 306: {"y": 1j}}.get(x, {"y": x})

    records = bench.run(range(400), python(f, timeout=2), workers=1)
    reasons = ["negative depth", "signal 11", "status 7", "2 s", "not finite", "expected", "real"]
    for record, reason in zip(records[300:307], reasons, strict=True):
        assert reason in record.reason
        assert record.status == ("timed out" if reason == "2 s" else "failed")
    assert answers(records[:300] + records[307:]) == [*range(300), *range(307, 400)]


def test_set_up_happens_once_on_each_worker(bench):
    def f(x, state):
        return {"y": state}

    model = python(f, setup=lambda: time.time_ns() % 10**12)
    assert len(set(answers(bench.run(range(50), model, workers=2)))) == 2


def test_workers_start_under_a_long_temporary_folder(bench, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(bench.write("t" * 120 + "/a", "").parent))
    assert answers(bench.run([1], python(lambda x: {"y": x}))) == [1]


def test_a_failing_set_up_is_bad_input(bench):
    with pytest.raises(InputError, match="cannot be set up: ZeroDivisionError"):
        bench.run([1], python(lambda x, state: {}, setup=lambda: 1 / 0))


def test_a_vectorised_model_is_called_in_batches_and_a_bad_point_fails_alone(bench):
    def f(x):
        if 5 in x and len(x) < 2000:
            raise ValueError("five")
        y = np.where(x == 2500, np.nan, x)
        return {"y": Series(np.outer(y, [1, 2]), [0.1, 0.2]), "size": np.full(len(x), len(x))}

    records = bench.run(range(3000), python(f, vectorized=True))
    assert [i for i, record in enumerate(records) if record.status != "ok"] == [5, 2500]
    assert answers(records[-1:]) == [[2999, 5998]]
    assert records[-1].outputs()["y"].along.tolist() == [0.1, 0.2]
    assert answers(records[-1:], "size")[0] > 500


def test_cases_and_a_folder(bench):
    def f(x, rate, folder):
        return {
            "y": x * rate,
            "fresh": not any(folder.iterdir()),
            "n": (folder / "a").write_text("a"),
        }

    records = bench.run([2], python(f, cases={"a": {"rate": 1}, "b": {"rate": 4}}), workers=0)
    assert [answers(records, name) for name in ("a.y", "b.y", "b.fresh")] == [[2], [8], [1]]


def test_a_model_that_cannot_travel_runs_here(bench):
    lock = threading.Lock()
    assert answers(bench.run([1], python(lambda x: {"y": x + lock.locked()}))) == [1]
    assert "runs in this one" in bench.notes[0]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda xx: 0, {}, "no argument 'x'; did you mean 'xx'"),
        (lambda x, k: 0, {}, "needs 'k'"),
        (lambda x: 0, {"ranks": 2}, "no argument 'comm'"),
        (lambda x: {"y": 1.0}, {"vectorized": True}, "must return"),
        ("model.py:forwad", {}, "did you mean 'forward'"),
        ("modle.py:forward", {}, "does not exist"),
        ("model.py", {}, "model.py:forward"),
        ("no_such_package:f", {}, "cannot import"),
    ],
)
def test_bad_input(bench, function, options, message):
    bench.write("model.py", "def forward(x): ...")
    with contextlib.chdir(bench.folder), pytest.raises(InputError, match=message):
        bench.run([1], python(function, **options))


class Doubler(calibrum.Model):
    factor: float = 2

    def run(self, values, context):
        return {"y": self.factor * values["x"]}


def test_a_new_kind_of_model_needs_only_run(bench):
    assert answers(bench.run([1], Doubler())) == [2]
    assert answers(bench.run([1], Doubler(factor=3), workers=0)) == [3]
    assert (
        bench.carry_out(lambda a: (a.run(0, [{"x": 1.0}]), a.campaign.new)[1], Doubler(timeout=9))
        == 0
    )


@contextlib.contextmanager
def dask_executor():
    from distributed import Client

    with Client(
        processes=False,
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        host="127.0.0.1",
        protocol="tcp://",
    ) as client:
        yield client.get_executor()


@pytest.mark.parametrize("opened", [futures.ThreadPoolExecutor, dask_executor])
def test_any_futures_executor_plugs_in_and_stays_open(bench, opened):
    with opened() as executor:
        assert answers(bench.run(range(6), executor=executor)) == list(range(6))
        records = bench.run([0, 1], python(lambda x: {"y": 1 / x}), executor=executor)
    assert [record.status for record in records] == ["failed", "ok"]
