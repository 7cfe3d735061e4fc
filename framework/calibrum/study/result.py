"""A finished study: its results.h5, and the ways to show it."""

from collections.abc import Sequence
from pathlib import Path

from calibrum.errors import InputError
from calibrum.results.csv_tables import write_tables
from calibrum.results.file import ResultFile


class Result(ResultFile):
    """What a study found, which can also write its report and its tables."""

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
        names = [outputs] if isinstance(outputs, str) else outputs
        return write_tables(self, Path(folder) if folder else self._folder(), names)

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
