"""The `calibrum` command. Each subcommand imports heavy code only when run."""

import sys
import warnings
from typing import Annotated

import typer

from calibrum.cli import init, plugins, report, serve, status, studies
from calibrum.errors import CalibrumError, InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    studies.check,
    studies.run,
    status.status,
    report.report,
    report.csv,
    studies.export,
    studies.import_,
    serve.serve,
    plugins.plugins,
    plugins.new_plugin,
    plugins.schema,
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


def _print_once(message: str) -> None:
    """Print once, however many MPI ranks meet the same trouble."""
    from calibrum.workers.mpi import is_coordinator

    if is_coordinator():
        print(message, file=sys.stderr)


def main() -> None:
    """Run the command. A user's own mistake gives one message and no traceback."""
    warnings.showwarning = lambda message, *where, **more: _print_once(f"warning: {message}")
    try:
        app(prog_name="calibrum")
    except (CalibrumError, OSError) as error:
        _print_once(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
