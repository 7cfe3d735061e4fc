"""`calibrum plugins`."""

import json
from typing import Annotated

import typer


def plugins(
    name: Annotated[
        str | None, typer.Argument(help="Show the options of the plugins with this name.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every plugin with its options, as JSON.")
    ] = False,
) -> None:
    """List the installed plugins, or show the options of one."""
    from calibrum import catalogue
    from calibrum.registry import Registry

    registry = Registry()
    if as_json:
        print(json.dumps(catalogue.as_tree(registry), indent=2))
    else:
        print(catalogue.manual(registry, name) if name else catalogue.listing(registry))
