"""The tests that every executor passes."""

import math
from collections.abc import Callable
from concurrent import futures
from pathlib import Path

from calibrum import CalibrumError, Executor, Model, RunContext, Tree, Values
from calibrum.testing.assertions import LONGEST_WAIT, assert_close
from calibrum.testing.campaigns import outputs_of
from calibrum.testing.conformance import Conformance

_RUNS = [{"x": x} for x in (1.0, 2.0)]


class ExecutorConformance(Conformance[Executor]):
    """An executor must carry out calls, pass their errors back, and serve a campaign."""

    collective = True

    def probe(self) -> Callable[[Executor], Tree]:
        return _campaign

    def test_calls_get_their_own_results_and_errors(self, tmp_path: Path) -> None:
        executor = self.plugin.start(_Exponential(), tmp_path / "executor")
        assert isinstance(executor, futures.Executor), "return a concurrent.futures.Executor"
        try:
            calls = [executor.submit(_share, divisor) for divisor in (1, 0, 3)]
            error = calls[1].exception(LONGEST_WAIT)
            assert isinstance(error, CalibrumError), "a call's CalibrumError must reach its future"
            results = [call.result(LONGEST_WAIT) for call in calls[::2]]
            assert results == [6, 2], "results are mixed up"
        finally:
            executor.shutdown(cancel_futures=True)

    def test_serves_a_campaign(self) -> None:
        expected = {str(i): {"y": {"values": math.exp(run["x"])}} for i, run in enumerate(_RUNS)}
        assert_close(_campaign(self.plugin), expected, "the runs' outputs are wrong")


def _share(divisor: int) -> float:
    if not divisor:
        raise CalibrumError("no share")
    return 6 / divisor


class _Exponential(Model):
    def run(self, values: Values, context: RunContext) -> Tree:
        return {"y": math.exp(values["x"])}


def _campaign(executor: Executor) -> Tree:
    return outputs_of(_Exponential(), _RUNS, executor=executor)
