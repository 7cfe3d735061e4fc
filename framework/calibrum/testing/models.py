"""The tests that every forward model passes."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from calibrum import Model, Series, Tree, Values, try_once
from calibrum.journal.identity import Identity
from calibrum.testing.assertions import assert_close
from calibrum.testing.campaigns import outputs_of
from calibrum.testing.conformance import Conformance
from calibrum.workers.single_runs import read_folder


class ModelConformance(Conformance[Model]):
    """A model must give known outputs, whichever worker runs it and whatever ran before.

    The suite makes about six runs, so give it a small case.
    """

    values: Values
    """The parameters of a run whose outputs are known."""
    expected: Mapping[str, Any]
    """Some or all of those outputs, as arrays or `Series`."""
    tolerance: float = 1e-6
    """The error allowed, as a share of each output's largest value."""

    collective = True

    def probe(self) -> Callable[[Model], Tree]:
        return partial(_in_turn, runs=[self.values])

    def test_gives_the_expected_outputs(self, tmp_path: Path) -> None:
        model = self.plugin
        model.check({name: np.shape(value) for name, value in self.values.items()})
        record = try_once(model, self.values, tmp_path / "run")
        assert record.status == "ok", f"the run failed: {record.reason}"
        outputs = record.outputs()
        expected = {n: e if isinstance(e, Series) else Series(e) for n, e in self.expected.items()}
        assert_close(outputs, expected, "the outputs are wrong", self.tolerance)
        names = model.output_names()
        assert names is None or set(names) == set(outputs), f"`output_names` must be {[*outputs]}"
        if model.read_patterns():
            again = read_folder(model, self.values, tmp_path / "run").outputs()
            assert_close(again, outputs, "`read` must give a finished run's outputs")
        if model.vectorized:
            nudged = self._nudged()
            batch = model.run_batch({n: np.array([nudged[n], v]) for n, v in self.values.items()})
            second = {name: Series(rows.values[1], rows.along) for name, rows in batch.items()}
            assert_close(second, outputs, "`run_batch` must agree with `run`")

    def test_is_repeatable(self) -> None:
        alone = _in_turn(self.plugin, [self.values])["0"]
        _, later = _in_turn(self.plugin, [self._nudged(), self.values]).values()
        advice = "a run must depend on its values alone, and not on chance or on earlier runs"
        assert_close(later, alone, advice, 1e-12)

    def test_identity_is_stable(self) -> None:
        first, second = (Identity(self._rebuilt()).parts for _ in range(2))
        changed = [label for label in first if first[label] != second.get(label)]
        assert not changed, f"no stored run would be reused: {changed} differ from call to call"

    def _nudged(self) -> Values:
        """Other values nearby. Integers stay, as they may be counts or switches."""
        return {n: v if isinstance(v, int) else v * 1.01 for n, v in self.values.items()}


def _in_turn(model: Model, runs: list[Values]) -> Tree:
    model.check({name: np.shape(value) for name, value in runs[0].items()})
    return outputs_of(model, runs, workers=0)
