"""A finished study, read from its results.h5."""

import json
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibrum import hdf5
from calibrum.arrays import Array, Tree
from calibrum.errors import InputError, suggest
from calibrum.results.text import render

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


FORMAT_VERSION = 1


class ResultFile:
    """What a study found. It keeps showing the same result if the study is later run again."""

    def __init__(self, path: Path, plugins: Sequence[Path] = ()) -> None:
        import h5py

        self.path = path
        """The results.h5 file."""
        self._plugins = plugins
        # Through a Python file, HDF5 takes no lock and does not clash with other readers.
        stream = path.open("rb")
        try:
            self._file = h5py.File(stream, "r")
        except OSError as error:
            stream.close()
            raise InputError(f"{path} is not a readable HDF5 file: {error}") from None
        weakref.finalize(self, _close, self._file, stream)
        if self._file.attrs.get("format") != "calibrum":
            raise InputError(f"{path} was not written by Calibrum")
        if (version := self._file.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version} and this Calibrum reads up to "
                f"{FORMAT_VERSION}; upgrade Calibrum"
            )

    def summary(self) -> Tree:
        """The contents of summary.json."""
        return json.loads(self._file.attrs["summary"])

    @property
    def verdict(self) -> str:
        """`exact`, `verified` or `unverified`."""
        return self.summary()["verdict"]

    @cached_property
    def posterior(self) -> dict[str, Array]:
        """Draws (chain, draw) by parameter, or (chain, draw, k) for a vector's coordinates."""
        return {k: v for k, v in self.read("posterior").items() if k not in ("chain", "draw")}

    @cached_property
    def runs(self) -> Tree:
        """Every run that the result used: `parameters`, `outputs`, `status`, `reason` and more."""
        return self.read("runs")

    @cached_property
    def surrogates(self) -> "dict[str, FittedSurrogate]":
        """The fitted surrogates by output. A calibration's own is named `observations`."""
        from calibrum.loading.registry import Registry
        from calibrum.surrogates.fitted import FittedSurrogate

        registry = Registry(self._plugins)
        states = self.read("surrogates") if "surrogates" in self else {}
        return {name: FittedSurrogate.restore(state, registry) for name, state in states.items()}

    @property
    def surrogate(self) -> "FittedSurrogate":
        """The fitted surrogate, when there is exactly one."""
        if len(self.surrogates) != 1:
            raise InputError(f"this result has these surrogates: {list(self.surrogates)}")
        return next(iter(self.surrogates.values()))

    def read(self, path: str) -> Any:
        """Part of results.h5, such as `runs/outputs/head`: an array, or a dictionary of them."""
        return hdf5.read_tree(self.node(path))

    def node(self, path: str) -> Any:
        """Part of results.h5 as an h5py object, to slice what is too large to read whole."""
        if path not in self:
            escaped = "/".join(map(hdf5.escape, path.split("/")))
            if escaped in self:
                return self._file[escaped]
            paths: list[str] = []
            self._file.visit(paths.append)
            raise InputError(f"this result has no '{path}'; {suggest(path, paths)}")
        return self._file[path]

    def __contains__(self, path: str) -> bool:
        return path in self._file

    def __str__(self) -> str:
        return render(self.summary())

    __repr__ = __str__


def _close(*files: Any) -> None:
    for file in files:
        file.close()
