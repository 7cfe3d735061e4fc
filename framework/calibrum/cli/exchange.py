"""`calibrum export` and `calibrum import`."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(help="The study file.")]
Out = Annotated[Path | None, typer.Option(help="The output folder. [default: <study name>.out]")]


def export(
    study: StudyFile,
    table: Annotated[Path, typer.Argument(help="The CSV file to write.")],
    out: Out = None,
) -> None:
    """Write the points that a study needs next, to run the solver there yourself."""
    from calibrum.interchange.csv_runs import export_points
    from calibrum.study.study import Study

    if count := export_points(Study.from_file(study), table, out):
        print(f"Wrote {count:,} points to {table}. Add the outputs, and `calibrum import` it")
    else:
        print("The study needs no more runs; `calibrum run` shows its result")


def import_(
    study: StudyFile,
    table: Annotated[Path, typer.Argument(help="A row per run: parameters, then outputs.")],
    out: Out = None,
) -> None:
    """Add runs that were made elsewhere to a study's journal."""
    from calibrum.interchange.csv_runs import import_runs
    from calibrum.study.study import Study

    counts = import_runs(Study.from_file(study), table, out)
    print(
        f"Imported {counts.new:,} runs: {counts.failed:,} failed, and {counts.exported:,} at "
        f"exported points. {counts.known:,} rows were known already"
    )
