"""`calibrum plugins`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from calibrum.errors import InputError

LocalFiles = Annotated[
    list[Path] | None, typer.Option("--file", help="Include the plugins of this local file.")
]


def plugins(
    name: Annotated[
        str | None, typer.Argument(help="Show the options of the plugins with this name.")
    ] = None,
    files: LocalFiles = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the plugins with their options, as JSON.")
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference of every key and option.")
    ] = False,
) -> None:
    """List the installed plugins, or show the options of one."""
    from calibrum.loading.registry import Registry
    from calibrum.manual import catalogue

    if markdown and (name or as_json):
        raise InputError("--markdown prints the whole reference; give it no name and no --json")
    registry = Registry(files or [])
    if markdown:
        from calibrum.manual.reference import reference

        print(reference(registry))
    elif as_json:
        print(json.dumps(catalogue.as_tree(registry, name), indent=2))
    else:
        print(catalogue.manual(registry, name) if name else catalogue.listing(registry))
