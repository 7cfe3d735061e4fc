"""`calibrum report` and `calibrum csv`."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(help="A study's output folder, or its results.h5.")]


def report(
    folder: Folder,
    to: Annotated[
        Path | None, typer.Option(help="The file to write. [default: report.html in the folder]")
    ] = None,
) -> None:
    """Write a finished study's report, one web page that needs no network."""
    from calibrum.study.result import load

    print(f"Wrote {load(folder).report(to)}")


def csv(
    folder: Folder,
    to: Annotated[
        Path | None, typer.Option(help="The folder to write in. [default: the output folder]")
    ] = None,
    output: Annotated[
        list[str] | None, typer.Option(help="An output to include; repeatable. [default: all]")
    ] = None,
) -> None:
    """Write a finished study's solver runs to runs.csv, and its posterior draws to draws.csv."""
    from calibrum.study.result import load

    for path in load(folder).to_csv(to, outputs=output):
        print(f"Wrote {path}")
