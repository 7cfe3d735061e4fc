"""The commands that take a study file: `calibrum check`, `run`, `export` and `import`."""

import json
from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(help="The study file.")]
Out = Annotated[Path | None, typer.Option(help="The output folder. [default: <study name>.out]")]
_UNVERIFIED_STATUS = 3


def check(
    study: StudyFile,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Do not start the solver, as on a login node.")
    ] = False,
    read: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Read a run that was made by hand."),
    ] = None,
) -> None:
    """Validate a study, print its priors, run the solver once and show what was read."""
    from calibrum.cli import check_text
    from calibrum.study.study import Study

    checked = Study.from_file(study)
    print(check_text.inputs(checked), end="\n\n", flush=True)
    if read or not no_run:
        print(check_text.one_run(checked, read), end="\n\n")
    print(f"{study} is valid.")


def run(
    study: StudyFile,
    out: Out = None,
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
        raise typer.Exit(_UNVERIFIED_STATUS)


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
