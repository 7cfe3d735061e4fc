"""`calibrum init`."""

from pathlib import Path
from typing import Annotated

import typer

from calibrum.errors import InputError


def init(
    command: Annotated[
        list[str], typer.Argument(help="How you start the solver: in quotes, or after --.")
    ],
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--input",
            exists=True,
            dir_okay=False,
            help="An input file. By default, those that the command names.",
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(help="Names of uncertain numbers, as K,Ss. By default, all but whole ones."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The file that the solver writes.")] = None,
    observations: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A table of measurements.")
    ] = None,
    study: Annotated[Path, typer.Option(help="The name of the new study.")] = Path("study.toml"),
) -> None:
    """Write a commented study, and templates, from a solver's command and input file.

    Run it in the folder where the command works. It starts nothing and overwrites nothing.
    """
    from calibrum.starter.draft import draft, write_new

    if study.parent != Path():
        raise InputError(f"the study is written in the current folder; found --study {study}")
    files = draft(command, study, inputs or [], vary or [], output, observations)
    write_new(files)
    print(f"Wrote {', '.join(map(str, files))}.")
    print(f"Go through the lines marked CHECK in {study}, and then: calibrum check {study}")
