"""`calibrum check`."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    study: Annotated[Path, typer.Argument(help="The study file.")],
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
