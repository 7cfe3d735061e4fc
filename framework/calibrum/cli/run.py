"""`calibrum run`."""

import json
from pathlib import Path
from typing import Annotated

import typer

UNVERIFIED_STATUS = 3


def run(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    out: Annotated[
        Path | None, typer.Option(help="The output folder. [default: <study name>.out]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Solver runs to make at once; 0 runs in this process.")
    ] = None,
    walltime: Annotated[
        str | None, typer.Option(help="Stop cleanly within this time: seconds or HH:MM:SS.")
    ] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run again what failed in earlier calls.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the JSON summary.")] = False,
    no_report: Annotated[
        bool, typer.Option("--no-report", help="Leave report.html to `calibrum report`.")
    ] = False,
) -> None:
    """Run a study, or resume it. Under mpiexec, the ranks share the runs."""
    from calibrum.study.study import Study
    from calibrum.workers.mpi import is_coordinator

    result = Study.from_file(study).run(
        out,
        workers=workers,
        walltime=walltime,
        retry_failed=retry_failed or None,
        report=not no_report,
    )
    if not is_coordinator():
        return
    if as_json:
        print(json.dumps(result.summary(), indent=2))
    else:
        page = result.path.with_name("report.html")
        print(f"{result}\n\nSaved in {page.parent}")
        if page.exists():
            print(f"Report: {page}")
    if result.verdict == "unverified":
        if as_json:
            typer.echo("unverified: " + " ".join(result.summary()["reasons"]), err=True)
        raise typer.Exit(UNVERIFIED_STATUS)
