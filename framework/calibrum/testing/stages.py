"""The tests that every stage passes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from calibrum import Stage, Study, Tree
from calibrum.testing.assertions import assert_close, leaves
from calibrum.testing.campaigns import scratch_folder
from calibrum.testing.conformance import Conformance


class StageConformance(Conformance[Stage]):
    """A stage must find known numbers within its `budget`, earn its verdict, and resume."""

    study: Tree
    """The tables of a small study, to which the stage is added."""
    expected: Tree
    """Some or all of the numbers in the stage's summary."""
    tolerance: float = 0.05
    """The error allowed, as a share of each."""

    collective = True

    def probe(self) -> Callable[[Stage], Tree]:
        paths = [path for path, _ in leaves(self.expected)]
        return partial(_numbers, study=self.study, files=self._files, paths=paths)

    def test_finds_the_expected_and_resumes(self) -> None:
        first, second = _summaries(self.plugin, self.study, self._files, calls=2)
        assert not first["reasons"], f"the study is unverified: {first['reasons']}"
        assert_close(
            first["stages"]["tested"], self.expected, "its findings are wrong", self.tolerance
        )
        assert second["stages"] == first["stages"], "a second call must retrace the first"


def _summaries(stage: Stage, study: Tree, files: Sequence[Path], calls: int) -> list[Tree]:
    stages = [stage.model_copy(update={"name": "tested"})]
    checked = Study(**study, plugins=files, stages=stages)
    with scratch_folder() as folder:
        return [checked.run(folder, progress=False, report=False).summary() for _ in range(calls)]


def _numbers(stage: Stage, study: Tree, files: Sequence[Path], paths: list[str]) -> Tree:
    found = dict(leaves(_summaries(stage, study, files, calls=1)[0]["stages"]["tested"]))
    return {path: found[path] for path in paths}
