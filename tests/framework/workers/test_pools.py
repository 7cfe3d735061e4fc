"""What every pool promises the loop that waits on it."""

import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from calibrum.journal.record import Outcome
from calibrum.workers.pools import LocalPool, open_pool
from calibrum.workers.settings import Settings


def test_collect_returns_however_short_its_timeout():
    """A `SimpleQueue` hangs in about one of 10,000 first waits, so there are many new pools."""
    timeouts, reports = [0, 1e-9, 1e-7, 1e-6] * 25_000, []

    def collect():
        for timeout in timeouts:
            reports.append(LocalPool([]).collect(timeout))

    thread = threading.Thread(target=collect, daemon=True)
    thread.start()
    thread.join(60)
    assert reports.count(None) == len(timeouts)


@pytest.mark.parametrize("error", [OSError("lost"), KeyboardInterrupt("lost")], ids=repr)
def test_a_run_that_an_executor_loses_is_interrupted(bench, error):
    class Losing(ThreadPoolExecutor):
        def submit(self, *call):
            future = Future()
            future.set_exception(error)
            return future

    pool = open_pool(bench.model(), 0, Settings(executor=Losing(2)), bench.folder, (), print)
    with contextlib.closing(pool):
        pool.submit(1, [])
        assert pool.collect(1) == (1, [Outcome("interrupted", f"{type(error).__name__}: lost")])
