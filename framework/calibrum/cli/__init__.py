"""The `calibrum` command. Each subcommand is a module that imports heavy code only when run."""

import sys
import warnings
from typing import Annotated

import typer

from calibrum.cli import (
    check,
    exchange,
    init,
    new_plugin,
    plugins,
    report,
    run,
    schema,
    serve,
    status,
)
from calibrum.errors import CalibrumError, InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    check.check,
    run.run,
    status.status,
    report.report,
    report.csv,
    exchange.export,
    exchange.import_,
    serve.serve,
    plugins.plugins,
    new_plugin.new_plugin,
    schema.schema,
):
    app.command(command.__name__.strip("_").replace("_", "-"))(command)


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


def _complain(message: str) -> None:
    """Print once, however many MPI ranks meet the same trouble."""
    from calibrum.workers.mpi import is_coordinator

    if is_coordinator():
        print(message, file=sys.stderr)


def main() -> None:
    """Run the command. A user's own mistake gives one message and no traceback."""
    warnings.showwarning = lambda message, *where, **more: _complain(f"warning: {message}")
    try:
        app(prog_name="calibrum")
    except (CalibrumError, OSError) as error:
        _complain(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
