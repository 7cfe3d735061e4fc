"""The `calibrum` command. Each subcommand is a module that imports heavy code only when run."""

import sys
import warnings
from typing import Annotated

import typer

from calibrum.cli import check, plugins, run
from calibrum.errors import CalibrumError, InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run.run, check.check, plugins.plugins):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("calibrum"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Calibrate a simulator against measurements, and propagate its uncertainty.

    Exit status: 0 done and trustworthy; 2 bad input; 3 finished and saved, but not trustworthy;
    1 anything else.
    """


def main() -> None:
    """Run the command. A user's own mistake gives one message and no traceback."""
    warnings.formatwarning = lambda message, *where: f"warning: {message}\n"  # type: ignore[assignment]
    try:
        app(prog_name="calibrum")
    except (CalibrumError, OSError) as error:
        from calibrum.campaign import is_coordinator

        if is_coordinator():
            print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else getattr(error, "exit_status", 1))
