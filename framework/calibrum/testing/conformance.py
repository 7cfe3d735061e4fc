"""The tests that every kind of plugin passes."""

import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from calibrum import Plugin, Registry, describe
from calibrum.hookspecs import ROLES
from calibrum.loading.options import Origin, validate
from calibrum.testing.assertions import assert_close
from calibrum.testing.ranks import on_ranks

P = TypeVar("P", bound=Plugin)


class Conformance(Generic[P]):
    """The base of each kind's suite. A test class inherits a suite, and sets `plugin`."""

    plugin: P
    """The plugin to test, with the options to test it with."""
    files: Sequence[Path] = ()
    """The local plugin files that it needs, if neither a package nor its own file offers it."""

    collective: ClassVar[bool] = False
    """Whether every MPI rank takes part in the probe, as it does in a campaign."""

    @abstractmethod
    def probe(self) -> Callable[[P], Any]:
        """A seeded piece of the plugin's work that gives arrays. It is pickled for MPI ranks."""

    def test_is_registered(self) -> None:
        assert Registry(self._files).entry_of(self.plugin), (
            f"no hook offers {type(self.plugin).__name__}; install its package, or list its file "
            "in this test class's `files`"
        )

    def test_is_documented(self) -> None:
        cls = type(self.plugin)
        assert cls.__doc__, "give the class a docstring: `calibrum plugins NAME` shows it"
        bare = [name for name, option in cls.model_fields.items() if not option.description]
        assert not bare, f"put a docstring below each of these options: {', '.join(bare)}"

    def test_options_can_be_saved(self) -> None:
        again = describe(self._rebuilt(), Registry(self._files))
        assert again == self._table(), "the options change when they are saved and read again"

    def test_is_repeatable(self) -> None:
        first, second = (self.probe()(self.plugin) for _ in range(2))
        assert_close(
            second,
            first,
            "a study resumes by replay: use no randomness but `rng`, and keep no state",
            tolerance=0,
        )

    def test_works_under_mpi(self) -> None:
        probe = self.probe()
        call = partial(_rebuild_and_call, probe, self.plugin.role, self._table(), self._files)
        # The ranks' linear algebra may use another number of threads, and so round differently.
        assert_close(
            on_ranks(call, self.collective),
            probe(self.plugin),
            "built from its options under mpiexec, the plugin gives another answer",
            tolerance=1e-6,
        )

    @property
    def _files(self) -> Sequence[Path]:
        cls = type(self.plugin)
        offers_itself = hasattr(inspect.getmodule(cls), f"calibrum_{ROLES[cls.role]}")
        if offers_itself and not self.files and not Registry().entry_of(self.plugin):
            return [Path(inspect.getfile(cls))]
        return self.files

    def _rebuilt(self) -> P:
        return _build(self.plugin.role, self._table(), self._files)

    def _table(self) -> dict[str, Any]:
        self.test_is_registered()
        return json.loads(json.dumps(describe(self.plugin, Registry(self._files))))


def _build(role: str, table: dict[str, Any], files: Sequence[Path]) -> Any:
    registry = Registry(files)
    (_, name), *options = table.items()
    return validate(registry.find(role, name), dict(options), Origin(registry))


def _rebuild_and_call(
    probe: Callable[[Any], Any], role: str, table: dict[str, Any], files: Sequence[Path]
) -> Any:
    return probe(_build(role, table, files))
