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

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


class Result:
    """What a study found. It keeps showing the same result if the study is later run again."""

    def __init__(self, path: Path, plugins: Sequence[Path] = ()) -> None:
        import h5py

        from calibrum.results.writing import FORMAT_VERSION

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

    def report(self, path: str | Path | None = None) -> Path:
        """Write the report, by default as report.html beside the result. Return its path."""
        from calibrum.report import write_report

        file = Path(path) if path else self._folder() / "report.html"
        file = file / "report.html" if file.is_dir() else file
        if file.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{file}: a report's name must end in .html")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_report(self, file)
        return file

    def to_csv(
        self, folder: str | Path | None = None, outputs: Sequence[str] | None = None
    ) -> list[Path]:
        """Write runs.csv and draws.csv, by default beside the result. Return the paths written.

        `outputs` names those to put in runs.csv, if not all.
        """
        from calibrum.results.csv_tables import write_tables

        names = [outputs] if isinstance(outputs, str) else outputs
        return write_tables(self, Path(folder) if folder else self._folder(), names)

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
        from calibrum.results.text import render

        return render(self.summary())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from calibrum.report import notebook_view

        return notebook_view(self)

    def _folder(self) -> Path:
        if not self.path.exists():
            raise InputError("this result has no folder of its own; say where to write")
        return self.path.parent


def load(path: str | Path, plugins: Sequence[str | Path] = ()) -> Result:
    """Open a study's output folder, or a results.h5. It runs no code that the file names.

    `plugins` are the local plugin files that a saved surrogate needs, if any.
    """
    file = Path(path) / "results.h5" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"{file} does not exist; it is written when `calibrum run` finishes")
    return Result(file, [Path(plugin) for plugin in plugins])


def _close(*files: Any) -> None:
    for file in files:
        file.close()
